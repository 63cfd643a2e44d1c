hone_library(hone_formats
  USES hone_graph
  PRIVATELY_USES nlohmann_json::nlohmann_json protozero::protozero xxhash::xxhash
  SOURCES
    checkpoint.cc
    file.cc
    fingerprint.cc
    onnx_functions.cc
    onnx_reader.cc
    onnx_tensor.cc
    onnx_writer.cc
    protobuf.cc
    safetensors.cc
    safetensors_header.cc
    sort_operators.cc
)
