# What `cmake --install` and the `package` target's archive hold: both libraries, the two headers,
# the command line, and descriptions for CMake and pkg-config that work wherever they are put.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/hone)
write_basic_package_version_file(hone-config-version.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS hone hone_static EXPORT hone INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/hone TYPE INCLUDE)
install(EXPORT hone NAMESPACE hone:: FILE hone-config.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/hone-config-version.cmake DESTINATION ${package_dir})
install(FILES LICENSE TYPE DOC)

get_target_property(private_libraries hone_static HONE_NEEDED_LIBRARIES)
list(TRANSFORM private_libraries PREPEND -l REGEX "^[^-/]")
list(JOIN private_libraries " " private_libraries)
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/hone.pc.in hone.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/hone.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(HONE_BUILD_CLI)
  file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(hone_cli PROPERTIES
    INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${to_library})
  install(TARGETS hone_cli)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  include(CPack)
endif()
