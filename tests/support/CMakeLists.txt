hone_library(hone_test_support
  USES GTest::gmock hone_runtime
  SOURCES
    execute.cc
    model_builder.cc
    numbers.cc
)
target_compile_options(hone_test_support PRIVATE -O1)

# Apart, as it replaces functions of the system for the whole program that links it.
hone_library(hone_test_faults USES ${CMAKE_DL_LIBS} SOURCES faults.cc)
set_target_properties(hone_test_faults PROPERTIES CXX_VISIBILITY_PRESET default)
target_compile_options(hone_test_faults PRIVATE -U_FORTIFY_SOURCE -Wno-ignored-attributes)
