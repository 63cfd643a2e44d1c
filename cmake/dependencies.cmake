# Every third-party library: the system's copy where there is one, otherwise a pinned release,
# which is how NDK and Xcode builds get them.
include(FetchContent)
list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR})
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW) # extracted files get the time of extraction
endif()

function(hone_fetch name url)
  FetchContent_Declare(${name} URL ${url} ${ARGN})
  FetchContent_MakeAvailable(${name})
  set(${name}_SOURCE_DIR ${${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

# Defines `target` from the CMake package `package`, or by building the archive at `url` with the
# variables in OFF switched off. BUILT_AS is what that build calls the target, if it differs.
function(hone_require_package package target url)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" BUILT_AS OFF)
  find_package(${package} QUIET)
  if(TARGET ${target})
    return()
  endif()
  foreach(variable BUILD_SHARED_LIBS BUILD_TESTING CMAKE_UNITY_BUILD ${arg_OFF})
    set(${variable} OFF)
  endforeach()
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW) # option() leaves those variables alone
  set(CMAKE_POLICY_DEFAULT_CMP0126 NEW) # and so does set(CACHE)
  # By its repository's name: as "GTest" it would hide GoogleTest's own gtest_SOURCE_DIR.
  string(REGEX REPLACE ".*/([^/]+)/archive/.*" "\\1" repository ${url})
  hone_fetch(${repository} ${url})
  if(NOT TARGET ${target})
    add_library(${target} INTERFACE IMPORTED)
    target_link_libraries(${target} INTERFACE ${arg_BUILT_AS})
    target_include_directories(${target} SYSTEM INTERFACE
      $<TARGET_PROPERTY:${arg_BUILT_AS},INTERFACE_INCLUDE_DIRECTORIES>)
  endif()
endfunction()

# Defines `name::name` for a library that is used as headers alone. `folder` holds them in the
# archive at `url`.
function(hone_require_headers name header url folder)
  find_path(HONE_${name}_INCLUDE_DIR ${header})
  set(include_dir ${HONE_${name}_INCLUDE_DIR})
  if(NOT include_dir)
    # A SOURCE_SUBDIR with no CMakeLists.txt unpacks the archive without building it.
    hone_fetch(${name} ${url} SOURCE_SUBDIR headers-only)
    set(include_dir ${${name}_SOURCE_DIR}/${folder})
  endif()
  add_library(${name}::${name} INTERFACE IMPORTED)
  target_include_directories(${name}::${name} INTERFACE ${include_dir})
endfunction()

find_package(Threads REQUIRED)
hone_require_package(hwy hwy::hwy
  https://github.com/google/highway/archive/refs/tags/1.0.3.tar.gz
  BUILT_AS hwy OFF HWY_ENABLE_CONTRIB HWY_ENABLE_EXAMPLES HWY_ENABLE_INSTALL HWY_ENABLE_TESTS)
set(CPUINFO_LOG_LEVEL none CACHE STRING "Where cpuinfo is built here: hone prints nothing")
hone_require_package(cpuinfo cpuinfo::cpuinfo
  https://github.com/pytorch/cpuinfo/archive/8a1772a0c5c447df2d18edf33ec4603a8c9c04a6.tar.gz
  BUILT_AS cpuinfo
  OFF CPUINFO_BUILD_BENCHMARKS CPUINFO_BUILD_MOCK_TESTS CPUINFO_BUILD_TOOLS CPUINFO_BUILD_UNIT_TESTS)
hone_require_headers(protozero protozero/pbf_reader.hpp
  https://github.com/mapbox/protozero/archive/refs/tags/v1.7.1.tar.gz include)
hone_require_headers(nlohmann_json nlohmann/json.hpp
  https://github.com/nlohmann/json/releases/download/v3.11.2/json.tar.xz include)
hone_require_headers(xxhash xxhash.h
  https://github.com/Cyan4973/xxHash/archive/refs/tags/v0.8.1.tar.gz .)

# Only the serial build (Debian's libopenblas-serial-dev, or the one that OpenBLAS_DIR names). The
# threaded ones start spinning threads on loading, also in a process that never calls them.
if(HONE_USE_OPENBLAS)
  find_package(OpenBLAS CONFIG QUIET NO_DEFAULT_PATH
    PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-serial/cmake/openblas)
endif()
add_library(hone_openblas INTERFACE) # empty without OpenBLAS
if(HONE_USE_OPENBLAS AND OpenBLAS_FOUND)
  target_include_directories(hone_openblas SYSTEM INTERFACE ${OpenBLAS_INCLUDE_DIRS})
  target_link_libraries(hone_openblas INTERFACE ${OpenBLAS_LIBRARIES})
  target_compile_definitions(hone_openblas INTERFACE HONE_HAS_OPENBLAS)
endif()

if(HONE_USE_VULKAN)
  hone_require_headers(vulkan vulkan/vulkan_core.h
    https://github.com/KhronosGroup/Vulkan-Headers/archive/refs/tags/v1.3.270.tar.gz include)
  hone_require_headers(volk volk.h
    https://github.com/zeux/volk/archive/refs/tags/1.3.270.tar.gz .)
  find_program(HONE_GLSLANG NAMES glslangValidator glslang)
  if(NOT HONE_GLSLANG)
    message(FATAL_ERROR "The shaders need glslang. Install it, or set HONE_USE_VULKAN=OFF.")
  endif()
endif()

if(HONE_BUILD_CLI)
  hone_require_headers(CLI11 CLI/CLI.hpp
    https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.1.2.tar.gz include)
endif()
if(HONE_BUILD_CLI OR HONE_BUILD_EXAMPLES)
  hone_require_package(fmt fmt::fmt
    https://github.com/fmtlib/fmt/archive/refs/tags/10.2.1.tar.gz OFF FMT_INSTALL)
endif()
if(HONE_BUILD_EXAMPLES)
  find_package(ZLIB REQUIRED) # part of every platform's SDK
endif()
if(HONE_BUILD_BENCHMARKS)
  hone_require_package(benchmark benchmark::benchmark
    https://github.com/google/benchmark/archive/refs/tags/v1.7.1.tar.gz
    OFF BENCHMARK_ENABLE_INSTALL BENCHMARK_ENABLE_TESTING)
endif()
if(HONE_BUILD_TESTS)
  hone_require_package(GTest GTest::gmock_main
    https://github.com/google/googletest/archive/refs/tags/release-1.12.1.tar.gz OFF INSTALL_GTEST)
endif()
