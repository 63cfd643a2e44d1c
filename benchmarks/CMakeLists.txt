hone_program(hone_benchmarks
  USES benchmark::benchmark hone_runtime
  SOURCES
    layers_benchmark.cc
)
hone_program(call_times USES hone::hone SOURCES bindings/call_times.c)
