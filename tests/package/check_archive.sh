#!/usr/bin/env bash
# usage: check_archive.sh BUILD_FOLDER MODEL
# Packs the build, unpacks it outside the checkout, and builds and runs an app's project on that.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cpack --config "$1/CPackConfig.cmake" -B "$work/packed"
mkdir "$work/hone"
tar -xf "$work"/packed/*.tar.gz -C "$work/hone" --strip-components 1
rm -r "$work/packed"
"$work/hone/bin/hone" devices

cp -r "$(dirname "$0")/consumer" "$work"
cmake -S "$work/consumer" -B "$work/build" -G Ninja -DCMAKE_PREFIX_PATH="$work/hone" -DMODEL="$2"
cmake --build "$work/build"
ctest --test-dir "$work/build" --output-on-failure --no-tests=error
