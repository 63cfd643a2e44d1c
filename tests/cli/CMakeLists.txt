hone_test(cli_test
  USES hone::hone hone_test_support
  SOURCES
)
