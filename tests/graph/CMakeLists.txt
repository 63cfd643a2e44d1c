hone_test(graph_test
  USES hone_graph
  SOURCES
    containers_test.cc
    graph_test.cc
    layout_test.cc
    tensor_test.cc
)
