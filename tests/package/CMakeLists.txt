# Installs hone into the build folder, and builds and runs a project of its own against that.
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)

add_test(NAME package_installs
  COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
set_tests_properties(package_installs PROPERTIES FIXTURES_SETUP package)

add_test(NAME package_is_found_and_links
  COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/consumer ${CMAKE_CURRENT_BINARY_DIR}/consumer
    --build-generator ${CMAKE_GENERATOR}
    --build-options -DCMAKE_PREFIX_PATH=${prefix}
      -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}
    --test-command consumer ${PROJECT_VERSION})
set_tests_properties(package_is_found_and_links PROPERTIES FIXTURES_REQUIRED package)

if(HONE_BUILD_CLI)
  add_test(NAME package_command_line_runs COMMAND ${prefix}/${CMAKE_INSTALL_BINDIR}/hone devices)
  set_tests_properties(package_command_line_runs PROPERTIES FIXTURES_REQUIRED package)
endif()

# Never built here: it gives the consumer's source a compile command, so that it is linted.
hone_program(package_consumer USES hone::hone SOURCES consumer/main.cc)
set_target_properties(package_consumer PROPERTIES EXCLUDE_FROM_ALL ON)
