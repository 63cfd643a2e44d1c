hone_program(hone_benchmarks
  USES benchmark::benchmark hone_openblas hone_runtime
  SOURCES
)
