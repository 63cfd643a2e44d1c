hone_test(cli_test
  USES hone_cli_parts hone_test_faults hone_test_support nlohmann_json::nlohmann_json
  SOURCES
    commands_test.cc
    npy_test.cc
    sample_order_test.cc
    text_test.cc
    tool.cc
    train_test.cc
)
add_dependencies(cli_test hone_cli)
set_source_files_properties(tool.cc
  PROPERTIES COMPILE_DEFINITIONS HONE_TOOL="$<TARGET_FILE:hone_cli>")
