# In the order of the enumeration in shaders.h.
set(shaders
  blend
  convolution
  convolution_filter
  depthwise
  depthwise_filter
  finish_sums
  lines
  map
  matmul
  max_pool
  pass
  peak
  sample_sums
  scatter_add
  sum
  sum_of_squares
  update
)

foreach(name ${shaders})
  add_custom_command(OUTPUT ${name}.h DEPFILE ${name}.d
    COMMAND ${HONE_GLSLANG} --quiet -g0 -Os --target-env vulkan1.1 --vn ${name}_spirv
      --depfile ${name}.d -o ${CMAKE_CURRENT_BINARY_DIR}/${name}.h ${CMAKE_CURRENT_SOURCE_DIR}/${name}.comp
    DEPENDS ${name}.comp)
  list(APPEND headers ${CMAKE_CURRENT_BINARY_DIR}/${name}.h)
  string(APPEND includes "#include \"${name}.h\"\n")
  string(APPEND arrays "${name}_spirv, ")
endforeach()
configure_file(shaders.cc.in shaders.cc @ONLY)

hone_library(hone_shaders SOURCES ${CMAKE_CURRENT_BINARY_DIR}/shaders.cc ${headers})
set_target_properties(hone_shaders PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # nothing here to lint
