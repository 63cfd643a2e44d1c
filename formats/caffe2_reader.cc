#include "formats/caffe2_reader.h"

#include <algorithm>
#include <utility>

#include "formats/caffe2/fills.h"
#include "formats/caffe2/inputs.h"
#include "formats/caffe2/net.h"
#include "formats/caffe2/rules.h"
#include "formats/file.h"
#include "formats/reading.h"
#include "graph/name_table.h"

namespace hone::core {
namespace caffe2 {
namespace {

// The last opset whose Softmax spans all axes from `axis` on, as Caffe2's does.
constexpr int64_t kOpset = 12;
constexpr int64_t kIrVersion = 7;

// The blobs that `init` leaves behind and `predict` uses.
Fills read_fills(Net init, const Net& predict, Allowance& room) {
  NameSet wanted;
  for (const Operator& op : predict.operators) wanted.insert(op.inputs);
  Fills fills;
  // Backwards, since the last write counts.
  for (; !init.operators.empty(); init.operators.pop_back()) {
    const Operator& op = init.operators.back();
    for (const std::string& blob : op.outputs) {
      if (wanted.contains(blob) && !fills.contains(blob))
        fills[blob] = reading(op.type, blob, [&] { return fill(op, room); });
    }
  }
  return fills;
}

const Rule* find_rule(std::string_view type) {
  for (const std::span<const Rule> rules : {image_rules(), tensor_rules()}) {
    for (const Rule& rule : rules) {
      if (rule.type == type) return &rule;
    }
  }
  return nullptr;
}

void translate_operator(Translation& translation, const Operator& op, Allowance& room) {
  translation.enter(op);
  if (is_fill(op)) return translation.finish_as_constant(fill(op, room));
  const Rule* rule = find_rule(op.type);
  if (rule == nullptr) return translation.finish_untranslated();
  rule->translate(translation);
}

// Where a net declares no outputs, they are the results that nothing reads.
std::vector<std::string> output_blobs(const Net& net) {
  if (!net.outputs.empty()) return net.outputs;
  std::vector<std::string> blobs;
  NameSet seen;
  for (auto op = net.operators.rbegin(); op != net.operators.rend(); ++op) {
    if (!op->outputs.empty() && !seen.contains(op->outputs[0])) blobs.push_back(op->outputs[0]);
    seen.insert(op->outputs);
    seen.insert(op->inputs);
  }
  std::reverse(blobs.begin(), blobs.end());
  return blobs;
}

Model translate(const Net& net, const Fills& fills, Allowance& room) {
  Model model = {.opsets = {{"", kOpset}}, .ir_version = kIrVersion, .name = net.name};
  Translation translation(net, model);
  for (const Input& input : find_inputs(net, fills)) translation.add_input(input.port, input.rank);
  for (const auto& [blob, tensor] : fills) translation.add_weight(blob, tensor);
  for (const Operator& op : net.operators) {
    if (op.outputs.empty()) continue;  // such as Print
    reading(op.type, op.outputs[0], [&] { translate_operator(translation, op, room); });
  }
  for (const std::string& blob : output_blobs(net)) translation.add_output(blob);
  if (model.outputs.empty()) fail(ErrorKind::kBadFile, "the net has no outputs");
  verify(model);
  return model;
}

// Each net comes from a function, so that its file's bytes are freed before the next step.
template <typename ReadPredict, typename ReadInit>
Model read_pair(std::string_view predict_name, const ReadPredict& read_predict,
                std::string_view init_name, const ReadInit& read_init) {
  const Net predict = reading("Caffe2 predict_net", predict_name, read_predict);
  Allowance room(limits::kGeneratedBytes);
  const Fills fills =
      reading("Caffe2 init_net", init_name, [&] { return read_fills(read_init(), predict, room); });
  return reading("Caffe2 predict_net", predict_name,
                 [&] { return translate(predict, fills, room); });
}

}  // namespace
}  // namespace caffe2

Model read_caffe2(const std::filesystem::path& predict_net, const std::filesystem::path& init_net) {
  return caffe2::read_pair(
      predict_net.string(),
      [&] { return caffe2::parse_net(read_file(predict_net, limits::kModelBytes)); },
      init_net.string(),
      [&] { return caffe2::parse_net(read_file(init_net, limits::kModelBytes)); });
}

Model parse_caffe2(std::span<const std::byte> predict_net, std::span<const std::byte> init_net) {
  return caffe2::read_pair(
      kInMemory, [&] { return caffe2::parse_net(predict_net); }, kInMemory,
      [&] { return caffe2::parse_net(init_net); });
}

}  // namespace hone::core
