hone_test(graph_test
  USES hone_graph
  SOURCES
    graph_test.cc
    layout_test.cc
    tensor_test.cc
)
