hone_program(hone_cli
  USES CLI11::CLI11 fmt::fmt hone::hone nlohmann_json::nlohmann_json
  SOURCES
)
set_target_properties(hone_cli PROPERTIES OUTPUT_NAME hone)
