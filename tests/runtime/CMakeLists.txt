hone_test(runtime_test
  USES hone_runtime hone_test_support
  SOURCES
    cpu_schedule_test.cc
    kernel_cases/case_builder.cc
    kernel_cases/oracle.cc
    kernel_cases/table.cc
    kernel_cases_test.cc
    planner_test.cc
    program_test.cc
    store_test.cc
)
