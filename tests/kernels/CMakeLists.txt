hone_test(kernels_test
  USES hone_kernels
  SOURCES
    thread_pool_test.cc
    tiling_test.cc
)
