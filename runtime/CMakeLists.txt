hone_library(hone_runtime
  USES hone_formats hone_graph hone_kernels hone_transforms
  SOURCES
    kernel_arguments.cc
    reference/bind_kernel.cc
    reference/reference_backend.cc
)
target_include_directories(hone_runtime PUBLIC ${PROJECT_SOURCE_DIR}/include)

# The public library: the C ABI's body over the layers, whose symbols stay hidden.
add_library(hone SHARED)
add_library(hone::hone ALIAS hone)
hone_configure_target(hone
  PRIVATELY_USES hone_runtime
  SOURCES
)
target_include_directories(hone PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_definitions(hone PRIVATE HONE_VERSION="${PROJECT_VERSION}")
