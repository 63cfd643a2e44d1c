// hone_fuzzer --target=NAME [--corpus=FOLDER] [libFuzzer's options and files]
//
// The seeds are written to the folder first. libFuzzer ignores options with two dashes.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <span>

#include "formats/bytes.h"
#include "formats/file.h"
#include "tests/fuzz/target.h"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace hone::fuzz {
namespace {

// libFuzzer's callbacks take no context.
struct Run {
  std::unique_ptr<Target> target;
  std::vector<std::string> seeds;
  std::vector<char*> arguments;
  std::array<int64_t, 4> inputs_by_reach = {};
};

Run& this_run() {
  static Run run;
  return run;
}

char* option(std::span<char*> arguments, std::string_view start) {
  for (char* argument : arguments) {
    if (std::string_view(argument).starts_with(start)) return argument + start.size();
  }
  return nullptr;
}

std::unique_ptr<Target> target_named(std::string_view name) {
  const bool has_onnx_tests = std::filesystem::exists(HONE_ONNX_TEST_DATA);
  if (name == "onnx") return onnx_target(has_onnx_tests ? HONE_ONNX_TEST_DATA : "");
  if (name == "caffe2") return caffe2_target();
  if (name == "checkpoint") return checkpoint_target();
  if (name == "npy") return npy_target();
  if (name == "shape_spec") return shape_spec_target();
  std::fputs("--target= takes onnx, caffe2, checkpoint, npy or shape_spec\n", stderr);
  std::exit(2);
}

void write_seeds(const std::vector<std::string>& seeds, const std::filesystem::path& corpus) {
  create_directories(corpus);
  int number = 0;
  for (const std::string& seed : seeds) {
    core::write_file(corpus / core::text("seed-", ++number), core::to_bytes(seed));
  }
}

// A corpus fills up with inputs that the reader refuses, so a seed may stand in for one.
std::optional<std::string> mutant_of(std::string_view input, Chance& chance) {
  try {
    return this_run().target->mutate(input, chance);
  } catch (const core::Error&) {
    if (chance.one_in(2)) return std::nullopt;
    return mutant_of(chance.among(this_run().seeds), chance);
  }
}

void report_reach() {
  const auto [refused, opened, inferred, trained] = this_run().inputs_by_reach;
  std::fputs(core::text("Refused ", refused, ", only opened ", opened, ", only inferred ", inferred,
                        ", trained ", trained, "\n")
                 .c_str(),
             stderr);
}

}  // namespace
}  // namespace hone::fuzz

#pragma GCC visibility push(default)

extern "C" int LLVMFuzzerInitialize(int* count, char*** values) {
  static char max_length[] = "-max_len=32768";
  static char timeout[] = "-timeout=60";
  static char favour_quick_inputs[] = "-entropic_scale_per_exec_time=1";
  auto& [target, seeds, arguments, inputs_by_reach] = hone::fuzz::this_run();
  arguments.assign(*values, *values + *count);
  arguments.insert(arguments.begin() + 1, {max_length, timeout, favour_quick_inputs});

  const char* name = hone::fuzz::option(arguments, "--target=");
  target = hone::fuzz::target_named(name != nullptr ? name : "");
  seeds = target->seeds();
  if (char* corpus = hone::fuzz::option(arguments, "--corpus=")) {
    hone::fuzz::write_seeds(seeds, corpus);
    arguments.push_back(corpus);
  }
  std::atexit(hone::fuzz::report_reach);
  *count = static_cast<int>(arguments.size());
  *values = arguments.data();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hone::fuzz::Run& run = hone::fuzz::this_run();
  const hone::fuzz::Reach reach = run.target->run({reinterpret_cast<const char*>(data), size});
  ++run.inputs_by_reach[static_cast<size_t>(reach)];
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  hone::fuzz::Chance chance(seed);
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const auto mutant = chance.one_in(8) ? std::nullopt : hone::fuzz::mutant_of(input, chance);
  if (!mutant || mutant->size() > most) return LLVMFuzzerMutate(data, size, most);
  return mutant->copy(reinterpret_cast<char*>(data), most);
}

#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
