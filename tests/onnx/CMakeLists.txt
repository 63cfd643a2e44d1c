find_path(HONE_ONNX_TEST_DATA node/test_abs PATHS /usr/share/libonnx-testdata/data
  DOC "ONNX's backend tests: onnx/backend/test/data in its sources or its Python package"
  NO_CMAKE_FIND_ROOT_PATH)

hone_test(onnx_test
  USES hone_runtime
  SOURCES
    backend_test.cc
)
target_compile_definitions(onnx_test PRIVATE HONE_ONNX_TEST_DATA="${HONE_ONNX_TEST_DATA}")
