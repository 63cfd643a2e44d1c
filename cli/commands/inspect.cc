#include <fmt/format.h>

#include <optional>
#include <stdexcept>

#include "cli/commands/commands.h"
#include "cli/data/element_type.h"
#include "cli/data/extents.h"
#include "cli/data/synthetic_batch.h"
#include "cli/output/event.h"
#include "cli/output/table.h"
#include "cli/output/text.h"

namespace hone::cli {
namespace {

// What one mode needs at the batch size asked for, or why that is unknown.
struct Need {
  std::string mode;
  std::optional<MemoryEstimate> memory = {};
  std::string obstacle = {};
};

struct Findings {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Parameter> parameters;
  std::vector<std::string> blockers;
  bool looks_folded;
  int64_t batch;
  std::vector<Need> needs = {};
  int64_t values = 0;
  int64_t trained_values = 0;
};

Need estimate(Session& session, int64_t batch_size, bool training) {
  Need need = {training ? "train" : "infer"};
  try {
    SyntheticBatch batch(session, batch_size);
    if (training) batch.add_labels(session);
    need.memory = session.estimate_memory(batch.inputs(), batch.labels());
  } catch (const std::runtime_error& error) {
    need.obstacle = error.what();
  }
  return need;
}

Findings examine(Session& session, int64_t batch) {
  Findings findings = {session.inputs(),   session.outputs(),      session.parameters(),
                       session.blockers(), session.looks_folded(), batch};
  for (const Parameter& parameter : findings.parameters) {
    findings.values += volume(parameter.shape);
    if (parameter.trains) findings.trained_values += volume(parameter.shape);
  }
  if (findings.blockers.empty()) findings.needs.push_back(estimate(session, batch, true));
  // A model that can't train may still run. If it can't, the blockers have said why.
  const Need inference = estimate(session, batch, false);
  if (findings.blockers.empty() || inference.memory) findings.needs.push_back(inference);
  return findings;
}

void print_port_events(std::string_view event, const std::vector<Port>& ports) {
  for (const auto& [name, type, shape] : ports) {
    print_event(event, {{"name", name}, {"type", element_type(type).name}, {"shape", shape}});
  }
}

void print_events(const Findings& findings) {
  print_port_events("input", findings.inputs);
  print_port_events("output", findings.outputs);
  for (const auto& [name, shape, trains, reason] : findings.parameters) {
    print_event("parameter",
                {{"name", name}, {"shape", shape}, {"trains", trains}, {"reason", reason}});
  }
  for (const std::string& blocker : findings.blockers) print_event("blocker", {{"cause", blocker}});
  for (const auto& [mode, memory, obstacle] : findings.needs) {
    if (!memory) {
      print_event("memory", {{"mode", mode}, {"batch", findings.batch}, {"unknown", obstacle}});
      continue;
    }
    print_event("memory", {{"mode", mode},
                           {"batch", findings.batch},
                           {"total_bytes", memory->total},
                           {"parameter_bytes", memory->parameters},
                           {"optimizer_bytes", memory->optimizer},
                           {"activation_bytes", memory->activations}});
  }
  print_event("model", {{"values", findings.values},
                        {"trained_values", findings.trained_values},
                        {"trainable", findings.blockers.empty()},
                        {"looks_folded", findings.looks_folded}});
}

void print_parameters(const Findings& findings) {
  Table table({{"Parameter"}, {"Shape"}, {"Trains"}, {"Why"}});
  for (const auto& [name, shape, trains, reason] : findings.parameters) {
    table.add({name, shape_text(shape), trains ? "yes" : "no", reason});
  }
  fmt::print("{}{} of {} train\n", table.text(), fmt::group_digits(findings.trained_values),
             count_text(findings.values, "value"));
}

void print_ports(const Findings& findings) {
  Table table({{""}, {"Name"}, {"Type"}, {"Shape"}});
  const auto add = [&table](const std::string& role, const Port& port) {
    table.add({role, port.name, std::string(element_type(port.type).name),
               port.shape ? shape_text(*port.shape) : "unknown"});
  };
  for (const Port& port : findings.inputs) add("Input", port);
  for (const Port& port : findings.outputs) add("Output", port);
  fmt::print("\n{}", table.text());
}

void print_memory(const Findings& findings) {
  Table table({{fmt::format("Memory at batch {}", findings.batch)},
               {"Parameters", Table::kRight},
               {"Optimizer", Table::kRight},
               {"Activations", Table::kRight},
               {"Total", Table::kRight}});
  std::string notes;
  for (const auto& [mode, memory, obstacle] : findings.needs) {
    if (memory) {
      table.add({"to " + mode, size_text(memory->parameters), size_text(memory->optimizer),
                 size_text(memory->activations), size_text(memory->total)});
    } else {
      table.add({"to " + mode, "?", "?", "?", "?"});
      notes += fmt::format("The memory to {} is unknown: {}\n", mode, printable_lines(obstacle));
    }
  }
  fmt::print("\n{}{}", table.text(), notes);
}

// The long list comes first, so that the verdict is what stays on the screen.
void print_tables(const Findings& findings) {
  print_parameters(findings);
  print_ports(findings);
  if (!findings.needs.empty()) print_memory(findings);
  if (findings.looks_folded) {
    fmt::print(
        "\nIts exporter seems to have folded batch norm away. `hone train --restore-batch-norm 8`\n"
        "puts it back, which can help at ordinary learning rates.\n");
  }
  if (!findings.blockers.empty()) fmt::print("\nThis model can't be trained:\n");
  for (const std::string& blocker : findings.blockers) fmt::print("  {}\n", printable(blocker));
}

}  // namespace

void run(const InspectArguments& arguments, Format format) {
  Session session = arguments.model.open();
  arguments.model.adapt(session);
  const Findings findings = examine(session, arguments.batch);
  if (format == Format::kJson) {
    print_events(findings);
  } else {
    print_tables(findings);
  }
}

}  // namespace hone::cli
