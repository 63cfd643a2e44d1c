hone_library(hone_graph
  SOURCES
)
