#include "cli/data/named_array.h"

#include <fmt/format.h>

#include <filesystem>
#include <string_view>

#include "cli/refusal.h"

namespace hone::cli {
namespace {

std::string names_text(const std::vector<Port>& ports) {
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const Port& port : ports) names.push_back(fmt::format("\"{}\"", port.name));
  return ports.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "));
}

struct Assignment {
  const Port* port;
  std::filesystem::path file;
  bool named;
};

// Names and paths may both hold "=", so the ports' names decide where the argument splits.
Assignment split(const std::string& argument, const std::vector<Port>& ports,
                 std::string_view kind) {
  const Port* found = nullptr;
  for (const Port& port : ports) {
    const bool longer = found == nullptr || port.name.size() > found->name.size();
    if (longer && argument.starts_with(port.name + '=')) found = &port;
  }
  if (found != nullptr) return {found, argument.substr(found->name.size() + 1), true};

  const size_t equals = argument.find('=');
  std::error_code unreadable;
  if (ports.empty() ||
      (equals != std::string::npos && !std::filesystem::exists(argument, unreadable))) {
    refuse("{} is no file, and the model has no {} \"{}\"; it has {}", argument, kind,
           argument.substr(0, equals), names_text(ports));
  }
  return {&ports.front(), argument, false};
}

}  // namespace

std::vector<NamedArray> open_inputs(const std::vector<std::string>& arguments,
                                    const std::vector<Port>& inputs) {
  std::vector<NamedArray> arrays;
  for (const std::string& argument : arguments) {
    const auto [input, file, named] = split(argument, inputs, "input");
    if (!named && inputs.size() > 1) {
      refuse("the model has the inputs {}; say which one {} is for, as NAME=FILE",
             names_text(inputs), argument);
    }
    arrays.push_back({input->name, NpyArray::open(file)});
  }
  return arrays;
}

std::vector<NamedArray> open_labels(const std::vector<std::string>& arguments,
                                    const std::vector<Port>& outputs) {
  std::vector<NamedArray> arrays;
  for (const std::string& argument : arguments) {
    const Assignment labels = split(argument, outputs, "output");
    arrays.push_back({labels.port->name, NpyArray::open(labels.file)});
  }
  return arrays;
}

}  // namespace hone::cli
