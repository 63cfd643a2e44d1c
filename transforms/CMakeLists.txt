hone_library(hone_transforms
  USES hone_graph
  SOURCES
)
