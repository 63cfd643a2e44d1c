// The edge of hone.h: options, descriptions, null pointers and structs of other sizes.
#include <cstddef>
#include <cstring>
#include <functional>
#include <thread>

#include "tests/api/session_fixture.h"

namespace hone {
namespace {

Session open_classifier(const Options& options = {}) {
  return Session::open(core::serialize_onnx(core::small_classifier()), options);
}

testing::AssertionResult is_invalid(std::string_view cause, hone_status status) {
  return is_refused(HONE_INVALID_ARGUMENT, cause, [&] { detail::check(status); });
}

hone_status open_with(const std::function<void(hone_options&)>& change) {
  const std::vector<std::byte> file = core::serialize_onnx(core::small_classifier());
  hone_options options;
  hone_options_init(&options, sizeof(options));
  change(options);
  hone_session* session = nullptr;
  const hone_status status = hone_open_memory(file.data(), file.size(), &options, &session);
  EXPECT_EQ(session != nullptr, status == HONE_OK);
  hone_close(session);
  return status;
}

// As a C caller may.
void set_number(auto& field, int number) { std::memcpy(&field, &number, sizeof(number)); }

TEST(Boundary, DescribesPortsParametersAndLabels) {
  Session session = open_classifier({.freeze = {"conv.*"}, .threads = 3});
  EXPECT_EQ(session.threads(), 3);
  EXPECT_EQ(session.inputs().at(0).name, "input");
  EXPECT_EQ(session.inputs().at(0).shape, Shape({1, 1, 6, 6}));
  EXPECT_EQ(session.outputs().at(0).shape, std::nullopt);
  EXPECT_TRUE(session.blockers().empty());

  std::string trained;
  for (const Parameter& one : session.parameters()) trained += one.trains ? one.name + " " : "";
  EXPECT_EQ(trained, "bn.weight bn.bias fc.weight fc.bias ");
  EXPECT_EQ(session.parameters().at(0).reason, "filter, frozen by \"conv.*\"");

  const TensorView inputs(HONE_FLOAT32, {7, 1, 6, 6});
  EXPECT_EQ(session.label_info(inputs).shape, Shape({7}));
  EXPECT_EQ(session.label_info(inputs).classes, 3);
  EXPECT_EQ(open_classifier({.loss = Loss::kMse}).label_info(inputs).shape, Shape({7, 3}));
}

TEST(Boundary, OpensAModelThatItCannotRunAndListsAllThatBlocksIt) {
  core::ModelBuilder model;
  const std::string x = model.dense("fc", model.input("x", {1, 2}), 2, 2);
  Session session = Session::open(
      core::serialize_onnx(model.finish({model.add("Wobble", {model.add("Frobnicate", {x})})})));
  EXPECT_EQ(session.blockers().size(), 2);
  for (const char* type : {"Frobnicate", "Wobble"}) {
    EXPECT_TRUE(is_refused(HONE_UNSUPPORTED, type, [&] {
      session.infer(TensorView(std::vector<float>(2), {1, 2}));
    }));
  }
}

TEST(Boundary, RefusesAFileThatIsCut) {
  const std::vector<std::byte> file = core::serialize_onnx(core::small_classifier());
  EXPECT_TRUE(is_refused(HONE_BAD_FILE, "", [&] { Session::open(std::span(file).first(300)); }));
}

TEST(Boundary, NamesTheOptionThatIsOutOfRange) {
  EXPECT_EQ(open_with([](hone_options&) {}), HONE_OK);
  EXPECT_TRUE(is_invalid("learning rate", open_with([](auto& o) { o.learning_rate = -1; })));
  EXPECT_TRUE(is_invalid("beta2", open_with([](auto& o) { o.beta2 = 1; })));
  EXPECT_TRUE(is_invalid("epsilon", open_with([](auto& o) { o.epsilon = 0; })));
  EXPECT_TRUE(is_invalid("weight decay", open_with([](auto& o) { o.weight_decay = -2; })));
  EXPECT_TRUE(is_invalid("batch-norm", open_with([](auto& o) { o.batch_norm_momentum = 2; })));
  EXPECT_TRUE(is_invalid("threads", open_with([](auto& o) { o.threads = -1; })));
  EXPECT_TRUE(is_invalid("`train` is null", open_with([](auto& o) { o.train_count = 1; })));
  EXPECT_TRUE(is_invalid("hone_backend", open_with([](auto& o) { set_number(o.backend, 99); })));
  EXPECT_TRUE(is_invalid("hone_loss", open_with([](auto& o) { set_number(o.loss, -1); })));
  EXPECT_TRUE(is_invalid("struct_size", open_with([](auto& o) { o.struct_size = 0; })));
}

TEST(Boundary, TouchesNoByteBeyondAStructsStatedSize) {
  const auto older_options = [](hone_options& options) {
    options.struct_size = offsetof(hone_options, learning_rate);
    options.learning_rate = -1;
  };
  EXPECT_EQ(open_with(older_options), HONE_OK);

  hone_model_info info = {.struct_size = offsetof(hone_model_info, output_count),
                          .output_count = 77};
  ASSERT_EQ(hone_get_model_info(open_classifier().handle(), &info), HONE_OK);
  EXPECT_EQ(info.input_count, 1);
  EXPECT_EQ(info.output_count, 77);
}

TEST(Boundary, RefusesNullPointersAndNumbersOutOfRange) {
  Session opened = open_classifier();
  hone_session* session = opened.handle();
  hone_port port = {.struct_size = sizeof(port)};
  EXPECT_TRUE(is_invalid("`session`", hone_release_memory(nullptr)));
  EXPECT_TRUE(is_invalid("`path`", hone_save_checkpoint(session, nullptr)));
  EXPECT_TRUE(is_invalid("`steps`", hone_get_step_count(session, nullptr)));
  EXPECT_TRUE(is_invalid("`outputs`", hone_infer(session, nullptr, 0, nullptr)));
  EXPECT_TRUE(is_invalid("no input 1", hone_get_input(session, 1, &port)));
  EXPECT_TRUE(is_invalid("hone_export_flag", hone_export(session, "unwritten", 6)));

  hone_tensor tensor = {.type = HONE_FLOAT32, .rank = 1, .shape = {1}, .byte_size = 4};
  const auto step = [&] { return hone_train_step(session, &tensor, 1, nullptr, 0, nullptr); };
  EXPECT_TRUE(is_invalid("inputs[0]: `data` is null", step()));
  tensor.shape[0] = -1;
  EXPECT_TRUE(is_invalid("[-1]", step()));
  set_number(tensor.type, 8);
  EXPECT_TRUE(is_invalid("type 8", step()));
  tensor.rank = HONE_MAX_RANK + 1;
  EXPECT_TRUE(is_invalid("rank is 9", step()));
}

TEST(Boundary, KeepsEachThreadsLastErrorApart) {
  hone_release_memory(nullptr);
  std::thread([] {
    EXPECT_STREQ(hone_last_error(), "");
    hone_get_device_count(nullptr);
  }).join();
  EXPECT_STREQ(hone_last_error(), "`session` is null");
}

TEST(Boundary, KeepsNamesAsTextInCheckpointsExportsAndMessages) {
  const std::string odd = "\"\\\x1b[2J\n\xe2\x80\xae";  // NOLINT(misc-misleading-bidirectional)
  const std::string given = odd + std::string("\xff\0é", 4);
  const std::string mended = odd + R"(\xff\x00é)";
  core::ModelBuilder builder;
  const std::string x = builder.dense(given, builder.input(given + "in", {1, 2}), 2, 3);
  const std::vector<std::byte> file = core::serialize_onnx(
      builder.finish({builder.add("MatMul", {x, builder.weight("__metadata__", {3, 3})})}));
  Session session = Session::open(file);
  EXPECT_EQ(session.inputs().at(0).name, mended + "in");

  const Samples samples(Shape{3, 2});
  session.train_step(samples.inputs().named(session.inputs().at(0).name.c_str()), samples.labels());
  const std::vector<std::byte> saved = session.checkpoint_bytes();
  EXPECT_TRUE(core::parse_checkpoint(saved).tensors.contains(mended + ".weight"));
  Session resumed = Session::open(file);
  resumed.load_checkpoint(saved);
  EXPECT_EQ(first_output(resumed, samples.inputs()), first_output(session, samples.inputs()));

  const core::TemporaryFolder folder;
  session.export_onnx(folder / "tuned");
  EXPECT_EQ(Session::open(folder / "tuned").inputs().at(0).name, mended + "in");
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT,
                         R"(""\\x1b[2J\x0a\xe2\x80\xae\xff\x00éin" has shape)",
                         [&] { session.infer(Samples(1).inputs()); }));
}

TEST(Boundary, CutsTheMiddleOutOfAVeryLongMessageBetweenCharacters) {
  std::string name;
  for (int i = 0; i < 10'000; ++i) name += "層";
  for (const char* shift : {"", "a", "ab"}) {
    const std::string input = shift + name + shift;
    EXPECT_TRUE(is_invalid("層 [...] 層", [&] {
      const hone_tensor tensor = {.name = input.c_str(), .type = HONE_UINT8, .rank = 1};
      return hone_train_step(open_classifier().handle(), &tensor, 1, nullptr, 0, nullptr);
    }()));
    EXPECT_TRUE(std::string_view(hone_last_error()).ends_with("its inputs are \"input\""));
  }
}

TEST(Boundary, GivesOutputsTheModelsTypesAndALifeOfTheirOwn) {
  core::ModelBuilder builder;
  core::Model model = builder.finish({builder.add("Relu", {builder.input("x", {1, 2})}, {}, "y")});
  model.inputs[0].type = model.outputs[0].type = core::DataType::kInt32;
  const std::vector<int32_t> x = {-3, 4};
  const Outputs outputs = Session::open(core::serialize_onnx(model)).infer(TensorView(x, {1, 2}));
  EXPECT_EQ(outputs[0].name(), "y");
  EXPECT_EQ(outputs[0].values<int32_t>()[0], 0);
  EXPECT_EQ(outputs[0].values<int32_t>()[1], 4);
}

TEST(Boundary, ListsADeviceForEachBackend) {
  const std::vector<Device> list = devices();
  ASSERT_GE(list.size(), 2);
  for (const Device& device : list) {
    EXPECT_FALSE(device.features.empty());
    EXPECT_EQ(open_classifier({.backend = device.backend}).threads(), device.threads);
  }
}

}  // namespace
}  // namespace hone
