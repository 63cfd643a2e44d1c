hone_test(api_test
  USES hone::hone hone_test_support
  SOURCES
    from_c.c
    headers_test.cc
)
set_target_properties(api_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
