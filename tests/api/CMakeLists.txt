hone_test(api_test
  USES hone::hone hone_test_support
  SOURCES
)
