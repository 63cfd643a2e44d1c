hone_library(hone_formats
  USES hone_graph
  PRIVATELY_USES nlohmann_json::nlohmann_json protozero::protozero xxhash::xxhash
  SOURCES
)
