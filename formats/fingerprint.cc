#include "formats/fingerprint.h"

#include <type_traits>

#include "formats/hasher.h"

namespace hone::core {
namespace {

void hash_ports(const std::vector<Port>& ports, Hasher& hasher) {
  hasher.add_count(ports.size());
  for (const Port& port : ports) hasher.add(port.name);
}

void hash_operator(const Operator& op, Hasher& hasher) {
  hasher.add(op.domain);
  hasher.add(op.type);
  hasher.add(op.inputs);
  hasher.add(op.outputs);
  hasher.add_count(op.attributes.size());
  for (const auto& [name, attribute] : op.attributes) {
    hasher.add(name);
    std::visit(
        [&hasher]<typename T>(const T& value) {
          if constexpr (std::is_same_v<T, std::shared_ptr<const Model>>) {
            hasher.add(static_cast<int64_t>(fingerprint(*value)));
          } else {
            hasher.add(value);
          }
        },
        attribute);
  }
}

}  // namespace

uint64_t fingerprint(const Model& model) {
  Hasher hasher;
  hasher.add(model.opsets);
  hash_ports(model.inputs, hasher);
  hash_ports(model.outputs, hasher);
  hasher.add_count(model.operators.size());
  for (const Operator& op : model.operators) hash_operator(op, hasher);
  hasher.add(model.constants);
  return hasher.result();
}

}  // namespace hone::core
