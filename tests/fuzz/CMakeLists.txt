hone_library(hone_fuzz_targets
  USES hone_cli_data hone_test_support
  PRIVATELY_USES protozero::protozero
  SOURCES
    exercise.cc
    input_targets.cc
    model_mutator.cc
    model_targets.cc
)
target_compile_options(hone_fuzz_targets PRIVATE $<$<CONFIG:Release>:-O0>)
target_compile_definitions(hone_fuzz_targets PRIVATE HONE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

hone_test(fuzz_test
  USES hone_fuzz_targets protozero::protozero
  SOURCES
    fuzz_test.cc
    hostile_test.cc
)
target_compile_definitions(fuzz_test PRIVATE $<$<CONFIG:Sanitize>:HONE_SANITIZED>)

# Compiled in every build, and linked only with libFuzzer.
add_library(hone_fuzzer_main OBJECT)
hone_configure_target(hone_fuzzer_main
  USES hone_fuzz_targets
  SOURCES
    libfuzzer_main.cc
)
target_compile_definitions(hone_fuzzer_main PRIVATE HONE_ONNX_TEST_DATA="${HONE_ONNX_TEST_DATA}")
if(HONE_BUILD_FUZZERS)
  hone_program(hone_fuzzer USES hone_fuzzer_main)
  target_link_options(hone_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
