#!/usr/bin/env bash
# usage: check_agreement.sh MODEL PROGRAM COMMAND...
# Two builds of fine_tune.c must both succeed, with the same losses but for rounding.
set -euo pipefail

ours=$("$2" "$1")
theirs=$("${@:3}" "$1")
paste <(echo "$ours") <(echo "$theirs") |
  awk '{ print } NF != 2 || ($1 - $2) ^ 2 > (1e-5 + 1e-3 * $1) ^ 2 { failed = 1 } END { exit failed }'
