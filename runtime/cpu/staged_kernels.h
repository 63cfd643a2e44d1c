// The launches that read and write images through staging: convolutions, pools, and passes.
#pragma once

#include "runtime/backend.h"
#include "runtime/cpu/device.h"
#include "transforms/fuse.h"

namespace hone::core {

FusionTable cpu_fusion_table();

bool is_staged(const Launch& launch);
Kernel compile_staged(const Graph& graph, const Launch& scheduled, CpuDevice& device);

}  // namespace hone::core
