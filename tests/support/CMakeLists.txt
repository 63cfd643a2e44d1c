hone_library(hone_test_support
  USES GTest::gmock hone_runtime
  SOURCES
    execute.cc
    model_builder.cc
    numbers.cc
)
target_compile_options(hone_test_support PRIVATE -O1)
