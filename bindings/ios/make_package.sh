#!/usr/bin/env bash
# Makes build/Hone, a Swift package with an XCFramework for iPhones and the arm64 simulator.
# Needs Xcode, CMake and Ninja.
set -euo pipefail
cd "$(dirname "$0")/../.."

rm -rf build/Hone build/ios-headers
mkdir -p build/Hone build/ios-headers
cp -R include/hone bindings/ios/module.modulemap build/ios-headers
cp bindings/ios/Package.swift LICENSE build/Hone

slices=()
for preset in ios ios-simulator; do
  cmake --preset "$preset"
  cmake --build "build/$preset" --target hone_static
  slices+=(-library "build/$preset/lib/libhone.a" -headers build/ios-headers)
done
xcodebuild -create-xcframework "${slices[@]}" -output build/Hone/Hone.xcframework
