#pragma once

#include <memory>

#include "runtime/program.h"
#include "runtime/vulkan/pipelines.h"

namespace hone::core::vulkan {

// As for Backend::load. Its commands are recorded when it first meets an arena. A step waits once,
// for the outputs; the commit goes on while the caller prepares the next batch.
std::unique_ptr<Program> load_on_device(Pipelines& pipelines, const Schedule& schedule,
                                        Itinerary itinerary, Store& store);

}  // namespace hone::core::vulkan
