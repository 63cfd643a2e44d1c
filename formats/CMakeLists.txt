hone_library(hone_formats
  USES hone_graph
  PRIVATELY_USES nlohmann_json::nlohmann_json protozero::protozero xxhash::xxhash
  SOURCES
    checkpoint.cc
    file.cc
    file_parts.cc
    fingerprint.cc
    near_misses.cc
    onnx_functions.cc
    onnx_reader.cc
    onnx_side_files.cc
    onnx_tensor.cc
    onnx_writer.cc
    protobuf.cc
    safetensors.cc
    safetensors_header.cc
    sort_operators.cc
)
if(HONE_USE_CAFFE2)
  target_sources(hone_formats PRIVATE
    caffe2/fills.cc
    caffe2/geometry.cc
    caffe2/image_rules.cc
    caffe2/inputs.cc
    caffe2/net.cc
    caffe2/tensor_rules.cc
    caffe2/translation.cc
    caffe2_reader.cc
  )
else()
  target_sources(hone_formats PRIVATE caffe2/absent.cc)
endif()
