# The kinds of target. Each takes SOURCES, the targets whose headers its own headers include (USES),
# and those that only its sources include (PRIVATELY_USES).
#
# Every preset but release compiles a target's sources as one file, which is two to four times
# faster. So two files of one target may not define the same name at namespace scope, even a private
# one.

function(hone_configure_target name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;PRIVATELY_USES")
  target_sources(${name} PRIVATE ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATELY_USES})
  target_compile_options(${name} PRIVATE
    -Wall -Wextra -Wpedantic
    $<$<NOT:$<BOOL:${CMAKE_UNITY_BUILD}>>:-Wshadow> # there, files see each other's private names
    -Wimplicit-fallthrough -Wfloat-conversion
    -Wno-missing-field-initializers # designated initializers leave fields out on purpose
    $<$<COMPILE_LANGUAGE:CXX>:-Wnon-virtual-dtor -Wold-style-cast -Woverloaded-virtual>
    # GCC 12 sees overlaps that can't happen inside std::string, and notes old changes of Arm's ABI.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-psabi>
    $<$<BOOL:${HONE_WARNINGS_AS_ERRORS}>:-Werror>
    $<$<CONFIG:Release>:-O2>
    $<$<AND:$<CONFIG:MinSizeRel>,$<NOT:$<CXX_COMPILER_ID:GNU>>>:-Oz>)
endfunction()

# For files with loops over tensors, in a build that makes all else small.
function(hone_optimize_for_speed)
  if(CMAKE_BUILD_TYPE STREQUAL MinSizeRel)
    set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS -O2)
  endif()
endfunction()

# A layer of the library.
function(hone_library name)
  add_library(${name} STATIC)
  hone_configure_target(${name} ${ARGN})
endfunction()

function(hone_program name)
  add_executable(${name})
  hone_configure_target(${name} ${ARGN})
endfunction()

# One GoogleTest program for a folder. Tests take far longer to optimize than to run.
function(hone_test name)
  hone_program(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE GTest::gmock_main)
  target_compile_options(${name} PRIVATE -O0)
  target_compile_definitions(${name} PRIVATE HONE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()
