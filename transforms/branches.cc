#include "transforms/branches.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <string>
#include <utility>

#include "graph/name_table.h"
#include "transforms/model_index.h"

namespace hone::core {
namespace {

constexpr std::array<const char*, 2> kBranchAttributes = {"then_branch", "else_branch"};
// On a flattened If: how many others it stood inside. It is never put inside more.
constexpr char kDepthAttribute[] = "hone.depth";

using NewNames = std::map<std::string, std::string>;

bool has_branches(const Model& model) {
  return std::ranges::any_of(model.operators,
                             [](const Operator& op) { return is_operator(&op, "If"); });
}

class Flattener {
 public:
  explicit Flattener(Model& model) : model_(model), index_(model) {}

  void run() && {
    for (Operator& op : std::exchange(model_.operators, {})) append(std::move(op), {}, 0);
  }

 private:
  static std::string renamed(const NewNames& names, const std::string& name) {
    const auto found = names.find(name);
    return found == names.end() ? name : found->second;
  }

  void append(Operator op, const NewNames& names, int64_t depth) {
    for (std::string& input : op.inputs) input = renamed(names, input);
    if (is_operator(&op, "If") && !op.attributes.contains(kDepthAttribute)) {
      for (const char* attribute : kBranchAttributes) {
        const auto branch = op.find<std::shared_ptr<const Model>>(attribute);
        if (branch) append_branch(**branch, names, depth + 1, op.inputs);
        if (!branch || (*branch)->outputs.size() != op.outputs.size()) {
          fail(ErrorKind::kBadFile, op.describe(), ": ", attribute, " does not give its outputs");
        }
      }
      op.attributes = {{kDepthAttribute, depth}};
    }
    model_.operators.push_back(std::move(op));
  }

  void append_branch(const Model& branch, NewNames names, int64_t depth,
                     std::vector<std::string>& results) {
    for (const auto& [name, tensor] : branch.constants) {
      model_.constants[names[name] = index_.claim_name(name)] = tensor;
    }
    for (Operator op : branch.operators) {
      const std::vector<std::string> outputs = op.outputs;
      for (std::string& output : op.outputs)
        output = output.empty() ? "" : index_.claim_name(output);
      append(std::move(op), names, depth);
      for (size_t i = 0; i < outputs.size(); ++i)
        names[outputs[i]] = model_.operators.back().outputs[i];
    }
    for (const Port& output : branch.outputs) results.push_back(renamed(names, output.name));
  }

  Model& model_;
  ModelIndex index_;
};

// The model's top level, or a branch.
struct Scope {
  size_t parent;
  int64_t depth;
  Branches::Body* body;
};

size_t innermost_common(const std::vector<Scope>& scopes, size_t a, size_t b) {
  while (a != b) {
    size_t& deeper = scopes[a].depth > scopes[b].depth ? a : b;
    deeper = scopes[deeper].parent;
  }
  return a;
}

std::vector<Operator> nested(const Model& model, const Branches& branches,
                             const Branches::Body& body, ModelIndex& index) {
  std::vector<Operator> operators;
  for (const size_t place : body) {
    Operator op = model.operators[place];
    if (is_operator(&op, "If")) {
      op.attributes.clear();
      for (size_t branch = 0; branch < 2; ++branch) {
        Model subgraph = {.operators =
                              nested(model, branches, branches.of_if.at(place)[branch], index)};
        // A subgraph has to compute its outputs itself.
        for (size_t i = 0; i < op.outputs.size(); ++i) {
          subgraph.outputs.push_back(
              {index.claim_name(text(op.outputs[i], '/', kBranchAttributes[branch]))});
          subgraph.operators.push_back(
              {"Identity", {op.inputs[branch_input(op, branch, i)]}, {subgraph.outputs[i].name}});
        }
        op.attributes[kBranchAttributes[branch]] =
            std::make_shared<const Model>(std::move(subgraph));
      }
      op.inputs.resize(1);
    }
    operators.push_back(std::move(op));
  }
  return operators;
}

}  // namespace

void flatten_branches(Model& model) {
  if (has_branches(model)) Flattener(model).run();
}

void nest_branches(Model& model) {
  if (!has_branches(model)) return;
  const Branches branches = find_branches(model);
  ModelIndex index(model);
  model.operators = nested(model, branches, branches.always, index);
}

Branches find_branches(const Model& model) {
  Branches branches;
  if (!has_branches(model)) {
    branches.always.resize(model.operators.size());
    std::iota(branches.always.begin(), branches.always.end(), 0);
    return branches;
  }
  std::vector<Scope> scopes = {{0, 0, &branches.always}};
  NameMap<std::optional<size_t>> needed_in;
  const auto need = [&](const std::string& value, size_t scope) {
    std::optional<size_t>& known = needed_in[value];
    known = innermost_common(scopes, known.value_or(scope), scope);
  };
  for (const Port& output : model.outputs) need(output.name, 0);

  for (size_t place = model.operators.size(); place-- > 0;) {
    const Operator& op = model.operators[place];
    std::optional<size_t> common;
    for (const std::string& output : op.outputs) {
      if (const auto found = output.empty() ? std::nullopt : needed_in.value_or(output))
        common = innermost_common(scopes, common.value_or(*found), *found);
    }
    size_t scope = common.value_or(0);
    const bool chooses = is_operator(&op, "If");
    if (chooses) {
      if (op.inputs.size() != branch_input(op, 2, 0))
        fail(ErrorKind::kBadFile, op.describe(), " takes one condition");
      const int64_t depth = op.find<int64_t>(kDepthAttribute).value_or(0);
      while (scope != 0 && scopes[scope].depth > depth) scope = scopes[scope].parent;
      for (Branches::Body& body : branches.of_if[place])
        scopes.push_back({scope, scopes[scope].depth + 1, &body});
    }
    scopes[scope].body->push_back(place);
    for (size_t slot = 0; slot < op.inputs.size(); ++slot) {
      need(op.inputs[slot],
           chooses && slot > 0 ? scopes.size() - 2 + (slot - 1) / op.outputs.size() : scope);
    }
  }
  for (const Scope& scope : scopes) std::reverse(scope.body->begin(), scope.body->end());
  return branches;
}

}  // namespace hone::core
