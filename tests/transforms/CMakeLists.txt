hone_test(transforms_test
  USES hone_transforms hone_test_support
  SOURCES
)
