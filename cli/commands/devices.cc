#include <fmt/core.h>

#include "cli/commands/commands.h"
#include "cli/output/event.h"
#include "cli/output/table.h"
#include "cli/output/text.h"

namespace hone::cli {

void run(const DevicesArguments& /*arguments*/, Format format) {
  if (format == Format::kJson) {
    for (const Device& device : devices()) {
      print_event("device", {{"backend", backend_name(device.backend)},
                             {"name", device.name},
                             {"features", device.features},
                             {"threads", int64_t{device.threads}}});
    }
    return;
  }
  Table table({{"Backend"}, {"Device"}, {"Runs on"}, {"Threads", Table::kRight}});
  for (const Device& device : devices()) {
    table.add({std::string(backend_name(device.backend)), device.name, device.features,
               std::to_string(device.threads)});
  }
  fmt::print("{}", table.text());
}

}  // namespace hone::cli
