hone_test(api_test
  USES hone::hone hone_test_faults hone_test_support protozero::protozero
  SOURCES
    boundary_test.cc
    caffe2_test.cc
    faults_test.cc
    from_c.c
    headers_test.cc
    inputs_test.cc
    memory_test.cc
    misuse_test.cc
    operators_test.cc
    recipes_test.cc
    resuming_test.cc
    state_test.cc
    steps_test.cc
    tuning_test.cc
)
set_target_properties(api_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
