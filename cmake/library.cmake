# The two forms of the public library. Each defines hone_* and no other symbol, so that nothing in it
# can clash with another runtime in the same app.

# Appends what `target` links, however indirectly, to `archives` if it is a static library, and
# otherwise to `system_libraries`.
function(hone_gather_libraries target)
  get_target_property(libraries ${target} INTERFACE_LINK_LIBRARIES)
  string(REGEX REPLACE "\\$<LINK_ONLY:([^>]*)>" "\\1" libraries "${libraries}")
  list(FILTER libraries EXCLUDE REGEX "^::@|^$|-NOTFOUND$")
  foreach(library IN LISTS libraries)
    if(NOT TARGET ${library})
      list(APPEND system_libraries ${library})
      continue()
    endif()
    get_target_property(type ${library} TYPE)
    if(type STREQUAL STATIC_LIBRARY)
      list(APPEND archives $<TARGET_FILE:${library}>)
    elseif(NOT type STREQUAL INTERFACE_LIBRARY)
      get_target_property(file ${library} LOCATION)
      list(APPEND system_libraries ${file})
    endif()
    hone_gather_libraries(${library})
  endforeach()
  list(REMOVE_DUPLICATES archives)
  list(REMOVE_DUPLICATES system_libraries)
  set(archives ${archives} PARENT_SCOPE)
  set(system_libraries ${system_libraries} PARENT_SCOPE)
endfunction()

# Hidden visibility means nothing to a static link. So the archive holds a single object, already
# linked with the layers and the libraries that it needs, in which all other symbols are local.
function(hone_static_library name body)
  set(archives "")
  set(system_libraries "")
  hone_gather_libraries(${body})

  set(object ${CMAKE_CURRENT_BINARY_DIR}/hone.o)
  set(link ${CMAKE_LINKER} -r -o ${object} $<TARGET_OBJECTS:${body}>)
  if(APPLE)
    set(commands COMMAND ${link} ${archives} -exported_symbol _hone_*)
  else()
    # Without their groups, no inline function is swapped for the app's copy or the other way round.
    # GCC's "unique" symbols can be made local only once they are weak.
    set(commands
      COMMAND ${link} --start-group ${archives} --end-group
      COMMAND ${CMAKE_NM} --defined-only --extern-only --portability ${object}
        | awk "!/^hone_/ { print $1 }" > hone.private
      COMMAND ${CMAKE_OBJCOPY} --remove-section=.group --weaken-symbols=hone.private ${object}
      COMMAND ${CMAKE_OBJCOPY} --localize-symbols=hone.private ${object})
  endif()
  add_custom_command(OUTPUT ${object} ${commands}
    DEPENDS ${body} $<TARGET_OBJECTS:${body}> ${archives} COMMAND_EXPAND_LISTS VERBATIM)

  add_library(${name} STATIC ${object})
  set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(REMOVE_ITEM cxx_runtime ${CMAKE_C_IMPLICIT_LINK_LIBRARIES})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C OUTPUT_NAME hone
    HONE_NEEDED_LIBRARIES "${system_libraries};${cxx_runtime}")
  # A C++ program has its own choice of a static or a shared runtime.
  list(TRANSFORM cxx_runtime REPLACE "^(.+)$" "$<$<LINK_LANGUAGE:C>:\\1>")
  target_link_libraries(${name} INTERFACE ${system_libraries} ${cxx_runtime})
endfunction()

function(hone_shared_library name body)
  add_library(${name} SHARED)
  target_link_libraries(${name} PRIVATE ${body})
  hone_link_for_apps(${name} hone_*)
  # Until 1.0, a minor version may change the ABI.
  set_target_properties(${name} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endfunction()

# Makes a shared library export only what `pattern` matches, and load on phones with 16 KB pages.
function(hone_link_for_apps name pattern)
  if(APPLE)
    target_link_options(${name} PRIVATE LINKER:-exported_symbol,_${pattern} LINKER:-dead_strip)
    return()
  endif()
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${name}.exports)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${pattern}; local: *; };\n")
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${script},-z,max-page-size=16384,--as-needed,--gc-sections)
endfunction()
