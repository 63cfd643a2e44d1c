// Runs the built `hone` as a user would, in a folder that holds a small model and its data.
#pragma once

#include <gtest/gtest.h>
#include <sys/types.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "graph/model.h"
#include "tests/support/temporary_folder.h"

namespace hone::cli {

// A string field holds its text, and any other field its JSON.
using Event = std::map<std::string, std::string>;

struct Outcome {
  int status;
  std::string out;
  std::string err;

  // Throws unless every line of `out` is a JSON object.
  [[nodiscard]] std::vector<Event> events() const;
  // The field `key` of each event of that name.
  [[nodiscard]] std::vector<std::string> fields(const std::string& event,
                                                const std::string& key) const;
  [[nodiscard]] std::vector<double> numbers(const std::string& event, const std::string& key) const;
};

// The folder starts with model.onnx, which is small_classifier(), and with kSamples images in x.npy
// and their classes in y.npy.
class Tool : public testing::Test {
 protected:
  static constexpr int kSamples = 10;
  static constexpr int kSide = 6;
  static constexpr int kClasses = 3;

  Tool();

  // `arguments` is shell text, run in the folder after the command `before`.
  [[nodiscard]] Outcome hone(const std::string& arguments, const std::string& before = ":") const;
  // The same with --json, for a command that has to succeed.
  [[nodiscard]] Outcome json(const std::string& arguments) const;
  // Starts the command, and sends the signal once it has printed that many lines and `wait` has
  // returned. That gets its process. The status is the signal that ended it, or 0.
  [[nodiscard]] Outcome interrupt(const std::string& arguments, int lines, int signal,
                                  const std::function<void(pid_t)>& wait = {}) const;
  // The files whose names end in ".partial".
  [[nodiscard]] int count_temporaries() const;
  // Expects that status, that cause on standard error, and nothing on standard output.
  void expect_failure(int status, const std::string& arguments, const std::string& cause) const;

  void save_model(const std::string& name, const core::Model& model) const;
  void save_npy(const std::string& name, const std::string& type, const std::string& shape,
                const std::string& data, bool fortran_order = false) const;
  // The floats that `hone infer` gives for the first output.
  [[nodiscard]] std::vector<float> infer(const std::string& arguments) const;

  core::TemporaryFolder folder;
  std::vector<double> pixels;  // whole numbers, which every element type holds exactly
  std::vector<double> classes;
};

}  // namespace hone::cli
