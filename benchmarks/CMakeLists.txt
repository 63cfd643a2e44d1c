hone_program(hone_benchmarks
  USES benchmark::benchmark hone_runtime
  SOURCES
    layers_benchmark.cc
)
