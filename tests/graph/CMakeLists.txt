hone_test(graph_test
  USES hone_graph
  SOURCES
)
