#!/usr/bin/env bash
# usage: check_library.sh HONE_H SHARED STATIC
# Both libraries must define the header's functions and nothing else, and suit 16 KB pages.
set -euo pipefail

declared() { grep -oP '^HONE_API .*?\b\Khone_\w+(?=\()' "$1" | sort; }
defined() {
  readelf --wide "$@" | awk '$5 ~ /GLOBAL|WEAK|UNIQUE/ && $7 != "UND" { print $8 }' | sort
}

diff <(declared "$1") <(defined --dyn-syms "$2")
diff <(declared "$1") <(defined --syms "$3")

for alignment in $(readelf --wide --segments "$2" | awk '$1 == "LOAD" { print $NF }'); do
  ((alignment >= 16384)) || { echo "a segment is aligned to $alignment" && exit 1; }
done
