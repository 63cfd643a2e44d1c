hone_library(hone_transforms
  USES hone_graph
  SOURCES
    append_optimizer.cc
    remove_dead_nodes.cc
)
