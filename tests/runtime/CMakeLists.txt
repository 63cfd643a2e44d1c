hone_library(hone_kernel_cases
  USES hone_runtime hone_test_support
  SOURCES
    kernel_cases/case_builder.cc
    kernel_cases/joined_launches.cc
    kernel_cases/networks.cc
    kernel_cases/oracle.cc
    kernel_cases/primitives.cc
    kernel_cases/table.cc
    kernel_cases/trials.cc
    kernel_cases/windows.cc
)
target_compile_options(hone_kernel_cases PRIVATE -O0)

hone_test(runtime_test
  USES hone_kernel_cases
  SOURCES
    cpu_schedule_test.cc
    kernel_cases_test.cc
    planner_test.cc
    program_test.cc
    store_test.cc
)

if(HONE_USE_VULKAN AND NOT CMAKE_CROSSCOMPILING)
  # With the C ABI's own objects, so that the tests and the library share volk's table.
  hone_test(vulkan_test
    USES hone_kernel_cases hone_test_faults
    SOURCES
      vulkan/kernels_test.cc
      vulkan/session_test.cc
      $<TARGET_OBJECTS:hone_c_api>
  )
  set_tests_properties(vulkan_test PROPERTIES
    ENVIRONMENT "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation;VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"
    FAIL_REGULAR_EXPRESSION "Validation (Error|Warning)")
endif()
