# `pip install .` builds this with the library. As a project of its own, it takes an installed hone.
cmake_minimum_required(VERSION 3.22)
project(hone_python LANGUAGES CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(hone REQUIRED)
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NB_SUPPRESS_WARNINGS native/arrays.cc native/module.cc)
target_include_directories(_native PRIVATE ../..)
target_link_libraries(_native PRIVATE hone::hone_static)
target_link_options(_native PRIVATE $<$<NOT:$<PLATFORM_ID:Darwin>>:LINKER:--exclude-libs,ALL>)
set_target_properties(_native PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)

set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # not ours to lint

nanobind_add_stub(_native_stub MODULE _native OUTPUT _native.pyi
  PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR} DEPENDS _native)

install(TARGETS _native DESTINATION hone COMPONENT python)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_native.pyi DESTINATION hone COMPONENT python)
