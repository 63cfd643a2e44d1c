set(model ${PROJECT_SOURCE_DIR}/examples/new_camera/classifier.onnx)

hone_program(fine_tune_c USES hone::hone SOURCES consumer/fine_tune.c)
hone_program(fine_tune_cpp USES hone::hone_static SOURCES consumer/fine_tune.cc)
add_test(NAME static_library_fine_tunes COMMAND fine_tune_cpp ${model})

if(NOT APPLE)
  add_test(NAME libraries_define_only_the_api
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_library.sh ${PROJECT_SOURCE_DIR}/include/hone/hone.h
      $<TARGET_FILE:hone> $<TARGET_FILE:hone_static>)
endif()
if(HONE_BUILD_CLI AND CMAKE_BUILD_TYPE STREQUAL Release)
  add_test(NAME package_serves_an_app
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_archive.sh ${PROJECT_BINARY_DIR} ${model})
endif()
if(CMAKE_CROSSCOMPILING_EMULATOR)
  add_test(NAME fine_tuning_agrees_with_the_host
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_agreement.sh ${model}
      ${PROJECT_SOURCE_DIR}/build/release/bin/fine_tune_c
      ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:fine_tune_c>)
endif()
