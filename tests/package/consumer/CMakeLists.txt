# An app's project. It takes hone from the git repository at HONE_URL, or else an installed one.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)

if(HONE_URL)
  include(FetchContent)
  FetchContent_Declare(hone GIT_REPOSITORY ${HONE_URL} GIT_TAG main)
  FetchContent_MakeAvailable(hone)
else()
  find_package(hone 0.1 REQUIRED)
endif()

enable_testing()
function(fine_tunes name source library)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${library})
  add_test(NAME ${name} COMMAND ${name} ${MODEL})
endfunction()

fine_tunes(c_shared fine_tune.c hone::hone)
fine_tunes(c_static fine_tune.c hone::hone_static)
fine_tunes(cpp_static fine_tune.cc hone::hone_static)

if(NOT HONE_URL)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(described REQUIRED IMPORTED_TARGET hone)
  fine_tunes(c_pkg_config fine_tune.c PkgConfig::described)
endif()
