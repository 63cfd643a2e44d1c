# A program of its own, so that the thread sanitizer's preset builds no other tests.
hone_test(threads_test
  USES hone::hone hone_test_support
  SOURCES
    threads_test.cc
)
