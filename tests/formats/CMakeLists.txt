hone_test(formats_test
  USES hone_formats protozero::protozero
  SOURCES
    checkpoint_test.cc
    file_test.cc
    fingerprint_test.cc
    near_misses_test.cc
    onnx_reader_test.cc
    onnx_writer_test.cc
    safetensors_test.cc
)
