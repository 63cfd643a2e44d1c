// swift-tools-version:5.9
import PackageDescription

let package = Package(
  name: "Hone",
  platforms: [.iOS(.v15)],
  products: [.library(name: "Hone", targets: ["Hone"])],
  targets: [.binaryTarget(name: "Hone", path: "Hone.xcframework")]
)
