hone_library(hone_runtime
  USES hone_formats hone_graph hone_kernels hone_transforms
  SOURCES
    buffer.cc
    cpu/commit_kernels.cc
    cpu/cpu_backend.cc
    cpu/formula_kernels.cc
    cpu/fused_operands.cc
    cpu/row_kernels.cc
    cpu/sample_run_kernel.cc
    cpu/staged_kernels.cc
    host_backend.cc
    itinerary.cc
    kernel_arguments.cc
    layer_benchmarks.cc
    planner/choose_drops.cc
    planner/placement.cc
    planner/planner.cc
    planner/timeline.cc
    profile.cc
    program.cc
    read_array.cc
    reference/bind_kernel.cc
    reference/reference_backend.cc
    run_once.cc
    schedule.cc
    session/call.cc
    session/finite_inputs.cc
    session/initializers.cc
    session/options.cc
    session/program_cache.cc
    session/progress.cc
    session/rate_schedule.cc
    session/session.cc
    session/session_adaptations.cc
    session/session_graphs.cc
    session/session_saving.cc
    session/session_steps.cc
    session/structure.cc
    store.cc
    verify_backend.cc
)
hone_optimize_for_speed(cpu/commit_kernels.cc read_array.cc
  session/finite_inputs.cc)
target_include_directories(hone_runtime PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(hone_runtime PRIVATE $<$<BOOL:${HONE_BUILD_FUZZERS}>:HONE_FENCE_ARENAS>)
if(HONE_USE_VULKAN)
  target_sources(hone_runtime PRIVATE
    vulkan/bound_commands.cc
    vulkan/device.cc
    vulkan/device_program.cc
    vulkan/device_state.cc
    vulkan/dispatch.cc
    vulkan/kernels/channelwise.cc
    vulkan/kernels/image_operands.cc
    vulkan/kernels/lists.cc
    vulkan/kernels/loops.cc
    vulkan/kernels/maps.cc
    vulkan/kernels/products.cc
    vulkan/kernels/reductions.cc
    vulkan/kernels/work.cc
    vulkan/loader.cc
    vulkan/pipelines.cc
    vulkan/recording.cc
    vulkan/transfer.cc
    vulkan/vulkan_backend.cc
    vulkan/windows.cc
  )
  target_link_libraries(hone_runtime PUBLIC hone_shaders volk::volk vulkan::vulkan ${CMAKE_DL_LIBS})
else()
  target_sources(hone_runtime PRIVATE vulkan/absent.cc)
endif()

# The public library: the C ABI's body over the layers.
add_library(hone_c_api OBJECT)
hone_configure_target(hone_c_api
  USES hone_runtime
  SOURCES
    c_api/adapt.cc
    c_api/boundary.cc
    c_api/describe.cc
    c_api/model_edits.cc
    c_api/open.cc
    c_api/saving.cc
    c_api/session_handle.cc
    c_api/session_options.cc
    c_api/state.cc
    c_api/steps.cc
)
target_compile_definitions(hone_c_api PRIVATE HONE_VERSION="${PROJECT_VERSION}")

hone_shared_library(hone hone_c_api)
hone_static_library(hone_static hone_c_api)
foreach(library hone hone_static)
  add_library(hone::${library} ALIAS ${library})
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(${library} INTERFACE cxx_std_20)
endforeach()
