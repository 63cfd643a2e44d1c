// The targets whose input is a model.
#include <algorithm>
#include <set>

#include "formats/caffe2/fills.h"
#include "formats/caffe2/net.h"
#include "formats/caffe2/rules.h"
#include "formats/file.h"
#include "formats/onnx_reader.h"
#include "formats/onnx_tensor.h"
#include "formats/onnx_writer.h"
#include "tests/cli/npy_files.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/model_mutator.h"
#include "tests/support/caffe2_nets.h"
#include "tests/support/folded_network.h"
#include "tests/support/residual_tower.h"
#include "tests/support/temporary_folder.h"
#include "transforms/pipelines.h"

namespace hone::fuzz {
namespace {

namespace fs = std::filesystem;
using core::Integers;
using core::Model;

std::string as_input(std::span<const std::byte> file) {
  return std::string(core::as_characters(file));
}

// The inputs after the first become constants, as they are in real models. A PRelu goes ahead, so
// that something trains, and the operator's gradient is needed.
Model with_weights(Model model, const fs::path& data) {
  core::onnx::SideFiles none("");
  for (size_t i = 1; i < model.inputs.size(); ++i) {
    const auto file = core::read_file(data / core::text("input_", i, ".pb"));
    model.constants[model.inputs[i].name] =
        core::onnx::read_tensor(core::as_characters(file), none).second;
  }
  model.inputs.resize(1);
  model.constants["a slope"] = core::Tensor::of_floats({1}, std::vector{0.25F});
  const std::string x = std::exchange(model.inputs[0].name, "an input");
  model.operators.insert(model.operators.begin(), {"PRelu", {"an input", "a slope"}, {x}});
  return model;
}

// Those that are small, and whose operators hone has.
std::vector<Model> backend_test_models(const fs::path& root) {
  constexpr size_t kLargestSeed = 4096;
  std::set<fs::path> folders;
  for (const char* suite : {"node", "pytorch-converted", "pytorch-operator"}) {
    folders.insert(fs::directory_iterator(root / suite), {});
  }
  std::vector<Model> models;
  for (const fs::path& folder : folders) {
    succeeds([&] {
      Model model = core::read_onnx(folder / "model.onnx");
      if (model.inputs.empty() || !unsupported_operators(model).empty()) return;
      model = with_weights(std::move(model), folder / "test_data_set_0");
      if (serialize_onnx(model).size() <= kLargestSeed) models.push_back(std::move(model));
    });
  }
  return models;
}

// What the backend tests lack: spelled-out forms, computed shapes, and fused operators.
Model sequence_model() {
  core::ModelBuilder m(11);
  const core::Attributes last = {{"axes", Integers{-1}}};
  std::string x = m.input("tokens", {core::kFreeExtent, 4}, core::DataType::kInt64);
  x = m.add("Gather", {m.weight("table", {5, 4}), x});
  const std::string centred = m.add("Sub", {x, m.add("ReduceMean", {x}, last)});
  const std::string variance = m.add("ReduceMean", {m.add("Pow", {centred, m.scalar(2)})}, last);
  x = m.add("Div", {centred, m.add("Sqrt", {m.add("Add", {variance, m.scalar(1e-5F)})})});
  const std::string keys = m.add("Transpose", {x}, {{"perm", Integers{0, 2, 1}}});
  x = m.add("MatMul", {m.add("Softmax", {m.add("MatMul", {x, keys})}), x});
  x = m.add("Mul", {x, m.add("Sigmoid", {x})});
  const std::string batch = m.add("Gather", {m.add("Shape", {x}), m.integers({0})});
  x = m.add("Reshape", {x, m.add("Concat", {batch, m.integers({-1})}, {{"axis", int64_t{0}}})});
  Model model = m.finish({m.dense("fc", x, 16, 3)});
  core::Operator& head = model.operators.back();
  head.type = "FusedGemm";
  head.domain = "com.microsoft";
  head.attributes["activation"] = "Relu";
  return model;
}

// Winograd, and a depthwise convolution that computes its expansion.
Model wide_model() {
  core::ModelBuilder m;
  const core::Attributes same = {{"pads", Integers(4, 1)}};
  std::string x = m.conv("widen", m.input("input", {2, 3, 8, 8}), {16, 3, 1, 1});
  x = m.conv("depthwise", m.add("Relu", {x}), {16, 1, 3, 3}, {{"group", int64_t{16}}});
  const std::string filter = m.add("Expand", {m.weight("w", {3, 3}), m.integers({32, 16, 3, 3})});
  return m.finish({m.add("Conv", {x, filter}, same)});
}

// Wide enough for the LSTM's own kernel. The weights are repeated, to keep the file small.
Model recurrent_model() {
  core::ModelBuilder m;
  const auto matrix = [&](const char* name, int64_t columns) {
    return m.add("Expand", {m.weight(name, {columns}), m.integers({1, 64, columns})});
  };
  const std::string x = m.input("input", {2, 3, 2});
  return m.finish({m.add("LSTM", {x, matrix("w", 2), matrix("r", 16)}, {{"layout", int64_t{1}}})});
}

// The writer knows no functions, so this one is appended to its file.
std::string model_with_a_function() {
  core::ModelBuilder m;
  std::string file = as_input(serialize_onnx(
      m.finish({m.add("Mine", {m.dense("fc", m.input("x", {1, 2}), 2, 2)}, {{"k", 2.0F}})})));
  protozero::pbf_writer model(file);
  protozero::pbf_writer function(model, 25);
  for (const auto& [field, name] : {std::pair{1, "Mine"}, {4, "a"}, {5, "b"}}) {
    function.add_string(field, name);
  }
  {
    protozero::pbf_writer node(function, 7);
    for (const auto& [field, name] : {std::pair{1, "a"}, {2, "b"}, {4, "Elu"}}) {
      node.add_string(field, name);
    }
    protozero::pbf_writer attribute(node, 5);
    attribute.add_string(1, "alpha");
    attribute.add_string(21, "k");
  }
  function.commit();
  return file;
}

class OnnxTarget final : public Target {
 public:
  explicit OnnxTarget(const fs::path& onnx_tests) {
    if (!onnx_tests.empty()) models_ = backend_test_models(onnx_tests);
    models_.insert(models_.end(),
                   {core::small_classifier(), core::folded_network(), core::residual_tower(),
                    sequence_model(), wide_model(), recurrent_model()});
    // Operators that are newer than some releases of the backend tests.
    for (const char* type :
         {"Gelu", "GroupNormalization", "LpNormalization", "Mish", "RMSNormalization"}) {
      core::ModelBuilder m(23);
      const std::string x = m.dense("fc", m.input("x", {2, 2}), 2, 4);
      models_.push_back(
          m.finish({m.add(type, {x, m.weight("scale", {4})}, {{"num_groups", int64_t{2}}})}));
    }
  }

  [[nodiscard]] Reach run(std::string_view input) const override {
    std::optional<Session> session;
    // Alone in its folder, so that its external data can name nothing else.
    static const core::TemporaryFolder folder;
    const std::string file = cli::save(folder / "model.onnx", input);
    succeeds([&] { session = Session::open(file, small_options(input.size())); });
    return session ? exercise(*session, input.size()) : Reach::kRefused;
  }

  [[nodiscard]] std::vector<std::string> seeds() const override {
    std::vector<std::string> files = {model_with_a_function()};
    for (const Model& model : models_) files.push_back(as_input(serialize_onnx(model)));
    return files;
  }

  std::string mutate(std::string_view input, Chance& chance) const override {
    Model model = core::parse_onnx(as_file(input));
    mutate_model(model, models_, chance);
    model.description.assign(chance.below(64), ' ');  // the size picks the variant
    return as_input(serialize_onnx(model));
  }

 private:
  std::vector<Model> models_;
};

// Its files are the predict_net, the init_net and the input's shape, which may be empty.
class Caffe2Target final : public Target {
 public:
  Caffe2Target() {
    using namespace caffe2_nets;  // NOLINT(google-build-using-namespace)
    add_seed(classifier(), classifier_weights(), "");
    for (const Case& each : operator_cases()) {
      add_seed(each.predict(), each.init(), each.input_shape());
    }
    for (const core::caffe2::Rule& rule : core::caffe2::tensor_rules()) {
      const Case plain = {std::string(rule.type), {{1, 2}}, {{"dims", Integers{0}}}};
      add_seed(plain.predict(), {}, plain.input_shape());
    }
  }

  [[nodiscard]] Reach run(std::string_view input) const override {
    const std::vector<std::string> files = unbundled(input, 3);
    Options options = small_options(input.size());
    if (!files[2].empty()) options.input_shapes = {files[2]};
    std::optional<Session> session;
    succeeds(
        [&] { session = Session::open_caffe2(as_file(files[0]), as_file(files[1]), options); });
    return session ? exercise(*session, input.size()) : Reach::kRefused;
  }

  [[nodiscard]] std::vector<std::string> seeds() const override { return seeds_; }

  std::string mutate(std::string_view input, Chance& chance) const override {
    const std::vector<std::string> files = unbundled(input, 3);
    Model init = {.operators = core::caffe2::parse_net(as_file(files[1])).operators};
    const core::caffe2::Net predict = core::caffe2::parse_net(as_file(files[0]));
    Model model = as_model(predict.operators, init.operators);
    if (chance.one_in(6)) {
      mutate_model(init, donors_, chance);
    } else {
      mutate_model(model, donors_, chance);
      init.operators.clear();
      for (const auto& [blob, tensor] : model.constants) {
        init.operators.push_back(caffe2_nets::given(blob, tensor.shape(), tensor.to_floats()));
      }
    }
    if (chance.one_in(12)) chance.among(model.operators).attributes["order"] = "NHWC";
    return bundled({as_input(caffe2_nets::net(model.operators)),
                    as_input(caffe2_nets::net(init.operators)), chance.one_in(12) ? "" : files[2]});
  }

 private:
  // With Caffe2's operators in it.
  static Model as_model(const caffe2_nets::Operators& predict, const caffe2_nets::Operators& init) {
    if (predict.empty() || predict[0].inputs.empty() || predict.back().outputs.empty()) {
      fail(core::ErrorKind::kBadFile, "the net has no input or no output");
    }
    Model model = {{{predict[0].inputs[0]}}, {{predict.back().outputs[0]}}, predict};
    core::Allowance room({1 << 16, "bytes"});
    for (const core::Operator& op : init) {
      for (const std::string& blob : op.outputs)
        model.constants[blob] = core::caffe2::fill(op, room);
    }
    return model;
  }

  void add_seed(const caffe2_nets::Operators& predict, const caffe2_nets::Operators& init,
                const std::string& shape) {
    seeds_.push_back(
        bundled({as_input(caffe2_nets::net(predict)), as_input(caffe2_nets::net(init)), shape}));
    donors_.push_back(as_model(predict, init));
  }

  std::vector<std::string> seeds_;
  std::vector<Model> donors_;
};

}  // namespace

std::unique_ptr<Target> onnx_target(const fs::path& onnx_tests) {
  return std::make_unique<OnnxTarget>(onnx_tests);
}

std::unique_ptr<Target> caffe2_target() { return std::make_unique<Caffe2Target>(); }

}  // namespace hone::fuzz
