#include <fmt/core.h>

#include "cli/commands/commands.h"
#include "cli/data/element_type.h"
#include "cli/data/named_array.h"
#include "cli/destination.h"
#include "cli/output/event.h"
#include "cli/output/table.h"
#include "cli/output/text.h"
#include "cli/refusal.h"

namespace hone::cli {
namespace {

using Paths = std::vector<std::filesystem::path>;

// Makes the folder, and returns a path in it for each output.
Paths prepare_destinations(const std::filesystem::path& folder, size_t count, const Paths& keep) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) refuse("cannot make the folder {}: {}", folder.string(), error.message());
  Paths paths;
  for (size_t index = 0; index < count; ++index) {
    paths.push_back(folder / fmt::format("{}.npy", index));
    check_destination(paths.back(), keep);
  }
  return paths;
}

void print_outputs(const Outputs& outputs, const Paths& paths, Format format) {
  Table table({{"Output"}, {"Type"}, {"Shape"}, {"File"}});
  for (size_t index = 0; index < outputs.size(); ++index) {
    const TensorView output = outputs[index];
    const std::string_view type = element_type(output.type()).name;
    if (format == Format::kJson) {
      print_event("output", {{"name", output.name()},
                             {"type", type},
                             {"shape", output.shape()},
                             {"path", paths[index].native()}});
    }
    table.add({std::string(output.name()), std::string(type), shape_text(output.shape()),
               paths[index].string()});
  }
  if (format == Format::kText) fmt::print("{}", table.text());
}

}  // namespace

void run(const InferArguments& arguments, Format format) {
  Session session = arguments.model.open();
  if (!arguments.checkpoint.empty()) session.load_checkpoint(arguments.checkpoint);

  std::vector<NamedArray> arrays = open_inputs(arguments.data, session.inputs());
  std::vector<TensorView> inputs;
  Paths keep = {arguments.model.path, arguments.model.init_net, arguments.checkpoint};
  for (auto& [name, array] : arrays) {
    inputs.push_back(array.whole().named(name.c_str()));
    keep.push_back(array.path());
  }

  const Outputs outputs = session.infer(inputs);
  const Paths paths = prepare_destinations(arguments.out, outputs.size(), keep);
  // All are written first, so that a full disk leaves no mix of earlier and new results.
  std::vector<PendingFile> files;
  for (const TensorView& output : outputs.views())
    files.push_back(write_npy(paths[files.size()], output));
  for (PendingFile& file : files) file.commit();
  print_outputs(outputs, paths, format);
}

}  // namespace hone::cli
