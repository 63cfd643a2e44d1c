// The targets whose input goes with a model that is sound: checkpoints, arrays and shape specs.

#include "cli/data/dataset.h"
#include "formats/bytes.h"
#include "formats/checkpoint.h"
#include "formats/onnx_writer.h"
#include "tests/cli/npy_files.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/model_mutator.h"
#include "tests/support/folded_network.h"

namespace hone::fuzz {
namespace {

class CheckpointTarget final : public Target {
 public:
  [[nodiscard]] Reach run(std::string_view input) const override {
    Options options = small_options(input.size());
    options.steps_per_update = 2;
    Session session = Session::open(model_, options);
    const std::string file = cli::save(scratch_file("checkpoint"), input);
    const bool loads = succeeds([&] { session.load_checkpoint(file); }) ||
                       succeeds([&] { session.load_by_name(as_file(input)); });
    return loads ? exercise(session, input.size()) : Reach::kRefused;
  }

  // The variants cover LoRA, a new head and restored batch norm.
  [[nodiscard]] std::vector<std::string> seeds() const override {
    std::vector<std::string> files = {
        cli::contents_of(HONE_SOURCE_DIR "/tests/api/data/version_1.safetensors")};
    for (size_t variant = 0; variant < 4; ++variant) {
      Session session =
          Session::open(model_, {.steps_per_update = 2, .loss = Loss::kMse, .threads = 1});
      session.set_note("epoch", "1");
      session.set_learning_rate(0.01F);
      exercise(session, variant);
      files.emplace_back(core::as_characters(session.checkpoint_bytes()));
    }
    return files;
  }

  // Writing the file anew makes its checksum match.
  std::string mutate(std::string_view input, Chance& chance) const override {
    core::Checkpoint checkpoint = core::parse_checkpoint(as_file(input));
    auto& [tensors, step, fingerprint, metadata] = checkpoint;
    static constexpr std::array kNames = {"a.weight", "b.weight",  "c.weight", "fc.weight",
                                          "fc.bias",  "floats_13", "hone/x",   ""};
    static constexpr std::array kKeys = {"head/", "lora/", "batch_norm/", "note/"};
    const size_t change = chance.below(8);
    if (change == 0) {
      step = chance.integer();
    } else if (change == 1 || tensors.empty()) {
      tensors[chance.among(kNames)] = core::Tensor::of_floats({}, std::vector{chance.real()});
    } else if (change == 2) {
      tensors.erase(std::string(chance.among(tensors).first));
    } else if (change == 3) {
      mutate_tensor(chance.among(tensors).second, chance);
    } else if (change == 4 && !metadata.empty()) {
      metadata.erase(std::string(chance.among(metadata).first));
    } else {
      const std::string key = metadata.empty() || chance.one_in(2)
                                  ? core::text(chance.among(kKeys), chance.among(kNames))
                                  : chance.among(metadata).first;
      metadata[key] = core::text(chance.integer());
      if (key.starts_with("lora/")) metadata[key] += core::text(' ', chance.real());
    }
    return std::string(core::as_characters(serialize_checkpoint(checkpoint)));
  }

 private:
  std::vector<std::byte> model_ = serialize_onnx(core::folded_network());
};

// Its files are the samples and their labels.
class NpyTarget final : public Target {
 public:
  [[nodiscard]] Reach run(std::string_view input) const override {
    const std::vector<std::string> files = unbundled(input, 2);
    const std::string data = cli::save(scratch_file("data.npy"), files[0]);
    const std::string labels = cli::save(scratch_file("labels.npy"), files[1]);
    Reach reach = Reach::kRefused;
    if (!succeeds([&] { cli::NpyArray::open(data); })) return reach;
    Session session = Session::open(model_, small_options(input.size()));
    succeeds([&] {
      session.infer(cli::open_inputs({data}, session.inputs())[0].array.whole());
      reach = Reach::kInferred;
    });
    succeeds([&] {
      cli::Dataset dataset({{data}, {labels}}, session, 2);
      const std::array<int64_t, 2> samples = {dataset.size() - 1, 0};
      dataset.check_finite(samples);
      const cli::Batch& batch = dataset.gather(samples);
      session.train_step(batch.inputs, batch.labels);
      reach = Reach::kTrained;
    });
    return reach;
  }

  [[nodiscard]] std::vector<std::string> seeds() const override {
    std::vector<std::string> inputs(32);
    Chance chance(1);
    for (std::string& input : inputs) {
      input = bundled({any_array({2, 1, 6, 6}, chance), any_array({2}, chance)});
    }
    return inputs;
  }

  std::string mutate(std::string_view input, Chance& chance) const override {
    std::vector<std::string> files = unbundled(input, 2);
    static const std::vector<core::Shape> images = {{2, 1, 6, 6}, {2, 6, 6}, {2, 6, 6, 1}};
    static const std::vector<core::Shape> labels = {{2}, {2, 1}, {2, 3}, {}};
    const size_t which = chance.below(2);
    core::Shape shape = chance.among(which == 0 ? images : labels);
    while (!shape.empty() && chance.one_in(3)) chance.among(shape) = chance.integer();
    files[which] = any_array(shape, chance);
    return bundled(files);
  }

 private:
  // Its elements are mostly zero, and all there unless they are many.
  static std::string any_array(const core::Shape& shape, Chance& chance) {
    static constexpr std::array kTypes = {"f4", "f8", "f2", "u1", "i1",
                                          "i2", "i4", "i8", "u8", "b1"};
    static constexpr std::array kOrders = {"<", ">", "|", "="};
    const std::string type = chance.among(kTypes);
    std::string extents;
    double size = type[1] - '0';
    for (const int64_t extent : shape) {
      extents += core::text(extent, ", ");
      size *= static_cast<double>(extent);
    }
    std::string data(static_cast<size_t>(std::clamp(size, 0.0, 4096.0)), '\0');
    while (!data.empty() && chance.one_in(2))
      chance.among(data) = static_cast<char>(chance.integer());
    return cli::npy_file(
        cli::npy_dictionary(chance.among(kOrders) + type, '(' + extents + ')', chance.one_in(2)),
        data, static_cast<char>(1 + chance.below(3)), 1 + chance.below(64));
  }

  std::vector<std::byte> model_ = serialize_onnx(core::small_classifier());
};

// Its files are one spec or two, which are tried on models with one input and with two.
class ShapeSpecTarget final : public Target {
 public:
  ShapeSpecTarget() {
    core::ModelBuilder m;
    std::string x = m.conv("conv", m.input("image:0", {1, 1, core::kFreeExtent, 6}), {2, 1, 3, 3});
    x = m.add("AveragePool", {x},
              {{"kernel_shape", core::Integers{2, 2}},
               {"ceil_mode", int64_t{1}},
               {"strides", core::Integers{2, 2}}});
    x = m.add("Reshape", {m.add("GlobalMaxPool", {x}), m.integers({1, 2})});
    x = m.add("Mul", {m.dense("fc", x, 2, 3), m.input("float", {1, 1})});
    models_ = {serialize_onnx(m.finish({x})), serialize_onnx(core::folded_network())};
  }

  [[nodiscard]] Reach run(std::string_view input) const override {
    Options options = small_options(input.size());
    options.input_shapes = unbundled(input, 2);
    std::erase(options.input_shapes, "");
    Reach reach = Reach::kRefused;
    for (const std::vector<std::byte>& model : models_) {
      std::optional<Session> session;
      succeeds([&] { session = Session::open(model, options); });
      if (session) reach = std::max(reach, exercise(*session, input.size()));
    }
    return reach;
  }

  [[nodiscard]] std::vector<std::string> seeds() const override {
    return {"1x1x6x6", "input:uint8:-1x1x6x6", "float16",
            bundled({"image:0:4x1x8x8", "float:float:4x1"})};
  }

  std::string mutate(std::string_view input, Chance& chance) const override {
    static constexpr std::array kStarts = {"", "input:", "image:0:", "image:0:", "float:"};
    static constexpr std::array kTypes = {"", "", "", "float64:", "int64:", "bool:", "uint8:"};
    core::Shape shape = {1, 1, 6, 6};
    if (chance.one_in(4)) shape.resize(1 + chance.below(9), 1);
    while (!chance.one_in(2)) chance.among(shape) = chance.one_in(4) ? -1 : chance.integer();
    std::string spec = core::text(chance.among(kStarts), chance.among(kTypes));
    for (const int64_t extent : shape) spec += core::text(extent, 'x');
    spec.pop_back();
    return bundled({spec, chance.one_in(4) ? unbundled(input, 1)[0] : ""});
  }

 private:
  std::vector<std::vector<std::byte>> models_;
};

}  // namespace

std::unique_ptr<Target> checkpoint_target() { return std::make_unique<CheckpointTarget>(); }
std::unique_ptr<Target> npy_target() { return std::make_unique<NpyTarget>(); }
std::unique_ptr<Target> shape_spec_target() { return std::make_unique<ShapeSpecTarget>(); }

}  // namespace hone::fuzz
