hone_library(hone_test_support
  USES GTest::gmock hone_runtime
  SOURCES
)
target_compile_options(hone_test_support PRIVATE -O1)
