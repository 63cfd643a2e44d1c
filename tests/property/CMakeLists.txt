hone_test(property_test
  USES hone_test_support
  SOURCES
    backends.cc
    calls.cc
    elementwise_layers.cc
    indices_test.cc
    moving_layers.cc
    network.cc
    product_layers.cc
    property_test.cc
    random_model.cc
    random_options.cc
    trial.cc
    window_layers.cc
    $<TARGET_OBJECTS:hone_c_api>
)
set_target_properties(property_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(property_test PRIVATE HONE_CPU_SEEDS="$<IF:$<CONFIG:Release>,0-299,0-29>")
if(HONE_USE_VULKAN AND NOT CMAKE_CROSSCOMPILING)
  target_compile_definitions(property_test PRIVATE HONE_VULKAN_SEEDS="0-19")
endif()
