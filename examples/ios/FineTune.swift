// Fine-tunes the demo's classifier on grey 28 x 28 photos, and writes the result as ONNX.
import Foundation
import Hone

struct HoneError: Error {
  let status: hone_status
  let message: String
}

private func check(_ status: hone_status) throws {
  if status != HONE_OK {
    throw HoneError(status: status, message: String(cString: hone_last_error()))
  }
}

private func tensor(_ bytes: UnsafeRawBufferPointer, _ type: hone_type, _ shape: [Int64]) -> hone_tensor {
  var view = hone_tensor()
  view.type = type
  view.rank = UInt32(shape.count)
  withUnsafeMutableBytes(of: &view.shape) { extents in
    shape.withUnsafeBytes { extents.copyMemory(from: $0) }
  }
  view.data = bytes.baseAddress
  view.byte_size = bytes.count
  return view
}

func fineTune(model: URL, batches: [(pixels: [Float], classes: [Int32])], into result: URL) throws {
  var options = hone_options()
  hone_options_init(&options, MemoryLayout<hone_options>.size)
  options.learning_rate = 1e-4

  var session: OpaquePointer?
  try check(hone_open(model.path, &options, &session))
  defer { hone_close(session) }

  for (pixels, classes) in batches {
    try Task.checkCancellation()
    let count = Int64(classes.count)
    try pixels.withUnsafeBytes { pixelBytes in
      try classes.withUnsafeBytes { classBytes in
        var images = tensor(pixelBytes, HONE_FLOAT32, [count, 1, 28, 28])
        var labels = tensor(classBytes, HONE_INT32, [count])
        try check(hone_train_step(session, &images, 1, &labels, 1, nil))
      }
    }
  }
  try check(hone_export(session, result.path, 0))
}
