hone_test(formats_test
  USES hone_formats
  SOURCES
)
