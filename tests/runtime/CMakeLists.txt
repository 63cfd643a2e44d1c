hone_test(runtime_test
  USES hone_runtime hone_test_support
  SOURCES
)
