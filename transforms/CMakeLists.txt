hone_library(hone_transforms
  USES hone_graph
  SOURCES
    append_optimizer.cc
    differentiate.cc
    gradients/copies.cc
    gradients/elementwise.cc
    gradients/products.cc
    gradients/reductions.cc
    remove_dead_nodes.cc
)
