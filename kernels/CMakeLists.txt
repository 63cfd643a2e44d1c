hone_library(hone_kernels
  USES hwy::hwy Threads::Threads
  PRIVATELY_USES cpuinfo::cpuinfo hone_openblas
  SOURCES
    reference/batch_norm.cc
    reference/convolution.cc
    reference/elementwise.cc
    reference/indexing.cc
    reference/matrix_product.cc
    reference/pooling.cc
    reference/reductions.cc
    reference/update.cc
    simd/batch_norm.cc
    simd/gemm.cc
    simd/indexing.cc
    simd/layer_norm.cc
    simd/lstm_cell.cc
    simd/planes.cc
    simd/softmax.cc
    simd/staging.cc
    simd/stencil.cc
    simd/unfold.cc
    simd/update.cc
    simd/winograd_transforms.cc
    thread_pool.cc
    tiled/banded_filter.cc
    tiled/convolution.cc
    tiled/direct.cc
    tiled/direct_filter_gradient.cc
    tiled/formula.cc
    tiled/grid.cc
    tiled/group_norm.cc
    tiled/loop_nest.cc
    tiled/lstm.cc
    tiled/machine.cc
    tiled/matmul.cc
    tiled/partial_sums.cc
    tiled/passes.cc
    tiled/patch.cc
    tiled/stem.cc
    tiled/stencils.cc
    tiled/walk.cc
    tiled/winograd.cc
    tiled/winograd_filter_gradient.cc
    tiled/winograd_tiles.cc
)

# Highway compiles each file of simd/ for the compiler's baseline and every better instruction set.
# The settings are public because hwy/targets.h must list the same sets wherever it is included.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # SSE4, AVX2 and AVX-512. The bits below HWY_AVX3 are its extensions, which add nothing to floats.
  target_compile_options(hone_kernels PUBLIC -march=x86-64-v2 -mprfchw)
  target_compile_definitions(hone_kernels PUBLIC
    HWY_DISABLE_PCLMUL_AES "HWY_DISABLED_TARGETS=(HWY_AVX3-1)")
else()
  # The baseline alone, NEON on Arm: tile sizes need a vector length known when compiling.
  # The second setting stops Highway from compiling for "+crypto" under GCC, which would then refuse
  # to inline a vector's constructor into std::array's.
  target_compile_definitions(hone_kernels PUBLIC HWY_COMPILE_ONLY_STATIC TOOLCHAIN_MISS_SYS_AUXV_H)
endif()

get_target_property(simd_sources hone_kernels SOURCES)
list(FILTER simd_sources INCLUDE REGEX "(^|/)simd/")
set_source_files_properties(${simd_sources} PROPERTIES
  COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug,Sanitize>>:-O3> SKIP_UNITY_BUILD_INCLUSION ON)

# Time is spent here, so this holds also where the rest is made small or is not optimized.
target_compile_options(hone_kernels PRIVATE
  $<$<NOT:$<CONFIG:Debug,Sanitize>>:-O2> $<$<CONFIG:Sanitize>:-O1>)

# Link-time optimization makes the rest smaller, but would compile these for less than -O3.
set_property(SOURCE ${simd_sources} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:MinSizeRel>:-fno-lto>)

# On Arm, GCC moves loads up before it allocates registers, and the register tiles then spill.
set_property(SOURCE ${simd_sources} APPEND PROPERTY
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
