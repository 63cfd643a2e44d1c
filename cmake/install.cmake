# `cmake --install` gives the library, its two headers, the command line, and a package:
#
#   find_package(hone REQUIRED)
#   target_link_libraries(app PRIVATE hone::hone)
include(CMakePackageConfigHelpers)

# Until 1.0, a minor version may change the ABI.
set_target_properties(hone PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
write_basic_package_version_file(hone-config-version.cmake COMPATIBILITY SameMinorVersion)
target_compile_features(hone INTERFACE cxx_std_20)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/hone)
install(TARGETS hone EXPORT hone INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/hone TYPE INCLUDE)
install(EXPORT hone NAMESPACE hone:: FILE hone-config.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/hone-config-version.cmake DESTINATION ${package_dir})
install(FILES LICENSE TYPE DOC)

if(HONE_BUILD_CLI)
  file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(hone_cli PROPERTIES
    INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${to_library})
  install(TARGETS hone_cli)
endif()
