#include "tests/cli/tool.h"

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <random>
#include <sstream>

#include "cli/data/npy.h"
#include "formats/onnx_writer.h"
#include "tests/cli/npy_files.h"
#include "tests/support/model_builder.h"

namespace hone::cli {
namespace {

std::string shell_word(const std::string& text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return word + "'";
}

}  // namespace

std::vector<Event> Outcome::events() const {
  std::vector<Event> all;
  std::istringstream lines(out);
  for (std::string line; std::getline(lines, line);) {
    Event& event = all.emplace_back();
    for (const auto& [key, value] : nlohmann::json::parse(line).get<nlohmann::json::object_t>()) {
      event[key] = value.is_string() ? value.get<std::string>() : value.dump();
    }
  }
  return all;
}

std::vector<std::string> Outcome::fields(const std::string& event, const std::string& key) const {
  std::vector<std::string> values;
  for (const Event& one : events()) {
    if (one.at("event") == event) values.push_back(one.at(key));
  }
  return values;
}

std::vector<double> Outcome::numbers(const std::string& event, const std::string& key) const {
  std::vector<double> values;
  for (const std::string& field : fields(event, key)) values.push_back(std::stod(field));
  return values;
}

Tool::Tool() {
  // A class is a bright pair of rows.
  std::minstd_rand random;
  for (int sample = 0; sample < kSamples; ++sample) {
    classes.push_back(sample % kClasses);
    for (int pixel = 0; pixel < kSide * kSide; ++pixel) {
      const bool bright = pixel / (2 * kSide) == sample % kClasses;
      pixels.push_back(static_cast<double>(random() % 3) + (bright ? 4 : 0));
    }
  }
  save_model("model.onnx", core::small_classifier());
  save_npy("x.npy", "<f4", "(10, 1, 6, 6)", bytes_of<float>(pixels));
  save_npy("y.npy", "<i8", "(10,)", bytes_of<int64_t>(classes));
}

Outcome Tool::hone(const std::string& arguments, const std::string& before) const {
  // The redirections come first, so that any in `arguments` overrule them.
  const std::string command = "cd " + shell_word(folder.path()) + " && " + before + " && " +
                              shell_word(HONE_TOOL) + " >.out 2>.err " + arguments;
  const int status = std::system(command.c_str());
  return {WEXITSTATUS(status), contents_of(folder / ".out"), contents_of(folder / ".err")};
}

Outcome Tool::interrupt(const std::string& arguments, int lines, int signal,
                        const std::function<void(pid_t)>& wait) const {
  const std::string command = "echo $$; cd " + shell_word(folder.path()) + " && exec " +
                              shell_word(HONE_TOOL) + " " + arguments;
  std::FILE* pipe = popen(command.c_str(), "r");
  std::string out;
  for (int letter = 0, seen = -1; (letter = std::fgetc(pipe)) != EOF;) {
    out += static_cast<char>(letter);
    if (letter != '\n' || ++seen != lines) continue;
    if (wait) wait(std::stoi(out));
    kill(std::stoi(out), signal);
  }
  const int status = pclose(pipe);
  return {WIFSIGNALED(status) ? WTERMSIG(status) : 0, out.substr(out.find('\n') + 1), ""};
}

int Tool::count_temporaries() const {
  int count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path())) {
    if (entry.path().extension() == ".partial") ++count;
  }
  return count;
}

Outcome Tool::json(const std::string& arguments) const {
  Outcome outcome = hone(arguments + " --json");
  EXPECT_EQ(outcome.status, 0) << arguments;
  EXPECT_EQ(outcome.err, "") << arguments;
  return outcome;
}

void Tool::expect_failure(int status, const std::string& arguments,
                          const std::string& cause) const {
  const Outcome outcome = hone(arguments);
  EXPECT_EQ(outcome.status, status) << arguments;
  EXPECT_THAT(outcome.err, testing::HasSubstr(cause)) << arguments;
  EXPECT_EQ(outcome.out, "") << arguments;
}

void Tool::save_model(const std::string& name, const core::Model& model) const {
  core::write_onnx(model, folder / name);
}

void Tool::save_npy(const std::string& name, const std::string& type, const std::string& shape,
                    const std::string& data, bool fortran_order) const {
  save(folder / name, npy_file(npy_dictionary(type, shape, fortran_order), data));
}

std::vector<float> Tool::infer(const std::string& arguments) const {
  const Outcome outcome = json("infer " + arguments + " --out inferred");
  NpyArray first = NpyArray::open(folder / outcome.fields("output", "path").at(0));
  const auto values = first.whole().values();
  return {values.begin(), values.end()};
}

}  // namespace hone::cli
