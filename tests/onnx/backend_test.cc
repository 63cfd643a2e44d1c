// Runs ONNX's own backend tests through a session, on both CPU backends.
//
// A case may be left out in two ways. It uses an operator or a kind of value that hone does not
// have, and is refused for that. Or it is in exceptions.h. Both kinds are listed in the output.

#include <fnmatch.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iostream>
#include <map>
#include <set>

#include "formats/bytes.h"
#include "formats/file.h"
#include "formats/onnx_reader.h"
#include "formats/onnx_tensor.h"
#include "runtime/cpu/cpu_backend.h"
#include "runtime/reference/reference_backend.h"
#include "runtime/session/session.h"
#include "tests/onnx/exceptions.h"
#include "transforms/lowering/operator_table.h"

namespace hone::core {
namespace {

namespace fs = std::filesystem;

std::vector<Tensor> read_tensors(const fs::path& folder, const char* stem) {
  std::vector<Tensor> tensors;
  onnx::SideFiles none("");
  for (fs::path path; fs::exists(path = folder / text(stem, '_', tensors.size(), ".pb"));) {
    tensors.push_back(onnx::read_tensor(as_characters(read_file(path)), none).second);
  }
  return tensors;
}

// Empty where there is none. The relative tolerance is that of ONNX's own runner.
std::string difference(const ArrayView& actual, const Tensor& expected) {
  if (!std::ranges::equal(actual.shape, expected.shape())) {
    return text("shape ", to_string(actual.shape), " for ", to_string(expected.shape()));
  }
  std::vector<float> values(expected.size());
  decode_floats(actual.type, actual.bytes, values.data());
  std::vector<std::byte> encoded(expected.bytes().size());
  encode_floats(values, expected.type(), encoded.data());
  values = Tensor(expected.type(), expected.shape(), encoded).to_floats();
  const std::vector<float> wanted = expected.to_floats();
  const float tolerance = is_floating(expected.type()) ? 1e-3F : 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const bool same = values[i] == wanted[i] || (std::isnan(values[i]) && std::isnan(wanted[i]));
    const float allowed = tolerance * (std::abs(wanted[i]) + 2e-3F);
    if (!same && !(std::isfinite(wanted[i]) && std::abs(values[i] - wanted[i]) <= allowed)) {
      return text("element ", i, " is ", values[i], " for ", wanted[i]);
    }
  }
  return "";
}

struct Outcome {
  enum class Kind { kRight, kWrong, kRefused, kBeyondScope };
  Kind kind = Kind::kRight;
  std::string cause = {};
};

Outcome run_case(const fs::path& folder, std::unique_ptr<Backend> backend) {
  using enum Outcome::Kind;
  std::optional<Session> session;
  try {
    session.emplace(read_onnx(folder / "model.onnx"), SessionOptions{}, std::move(backend));
    for (const Operator& op : session->model().operators) {
      if (find_rule(op) == nullptr) return {kBeyondScope, op.type};
    }
    const std::vector<Tensor> inputs = read_tensors(folder / "test_data_set_0", "input");
    std::vector<ArrayView> views;
    views.reserve(inputs.size());
    for (const Tensor& input : inputs)
      views.push_back({.type = input.type(), .shape = input.shape(), .bytes = input.bytes()});
    const Arrays outputs = session->compute(Mode::kInfer, views).arrays;
    const std::vector<Tensor> expected = read_tensors(folder / "test_data_set_0", "output");
    if (outputs.size() != expected.size()) return {kWrong, "the number of outputs"};
    for (size_t i = 0; i < outputs.size(); ++i) {
      const std::string found = difference(outputs[i], expected[i]);
      if (!found.empty()) return {kWrong, text("output ", i, ": ", found)};
    }
    return {};
  } catch (const Error& error) {
    if (!session && error.kind() == ErrorKind::kUnsupported)
      return {kBeyondScope, "(a type of value)"};
    return {error.kind() == ErrorKind::kInternal ? kWrong : kRefused, error.what()};
  }
}

std::set<fs::path> all_cases() {
  std::set<fs::path> folders;
  for (const char* suite : {"node", "pytorch-converted", "pytorch-operator", "simple"}) {
    folders.insert(fs::directory_iterator(fs::path(HONE_ONNX_TEST_DATA) / suite), {});
  }
  return folders;
}

const CaseException* find_exception(const std::string& name) {
  for (const CaseException& exception : kCaseExceptions) {
    if (fnmatch(exception.pattern, name.c_str(), 0) == 0) return &exception;
  }
  return nullptr;
}

TEST(OnnxBackendTests, EachIsRightOrIsLeftOutForAReason) {
  using enum Outcome::Kind;
  if (!fs::exists(HONE_ONNX_TEST_DATA)) GTEST_SKIP() << "set HONE_ONNX_TEST_DATA in CMake";
  int right = 0;
  std::map<std::string, int> beyond_scope;
  std::map<std::string, std::string> excepted;
  for (const fs::path& folder : all_cases()) {
    const std::string name = folder.filename();
    const CaseException* exception = find_exception(name);
    for (const bool tuned : {false, true}) {
      const Outcome outcome =
          run_case(folder, tuned ? make_cpu_backend(1) : make_reference_backend());
      if (outcome.kind == kRight) {
        right += tuned ? 1 : 0;
        continue;
      }
      if (outcome.kind == kBeyondScope) {
        ++beyond_scope[outcome.cause];
      } else if (exception != nullptr && (outcome.kind == kRefused || exception->differs)) {
        excepted[exception->reason] += ' ' + name;
      } else {
        ADD_FAILURE() << name << (tuned ? "" : " (reference)") << ": " << outcome.cause;
      }
      break;
    }
  }
  std::cout << right << " cases are right.\n";
  for (const auto& [reason, names] : excepted) std::cout << reason << ':' << names << '\n';
  std::cout << "Cases that need what hone does not have:";
  for (const auto& [cause, count] : beyond_scope) std::cout << ' ' << cause << " (" << count << ')';
  std::cout << '\n';
  EXPECT_GE(right, kLeastRightCases);
}

}  // namespace
}  // namespace hone::core
