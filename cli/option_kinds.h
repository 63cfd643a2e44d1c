// The kinds of option that the commands are declared with.
#pragma once

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <filesystem>
#include <limits>
#include <map>
#include <string>

namespace hone::cli {

// CLI::Range lets NaN through, and prints an open end as 309 digits.
inline CLI::Validator in_range(double least, double most = std::numeric_limits<double>::max()) {
  const bool open = most == std::numeric_limits<double>::max();
  const std::string range =
      open ? fmt::format("of at least {}", least) : fmt::format("from {} to {}", least, most);
  const auto check = [=](const std::string& word) {
    const double value = std::strtod(word.c_str(), nullptr);
    return value >= least && value <= most ? "" : fmt::format("{} is not a number {}", word, range);
  };
  return {check, ""};
}

// Alone, CLI11 would read 010 as eight, and any number past 64 bits as the largest.
inline CLI::Validator decimal() {
  const auto normalize = [](std::string& word) {
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error != std::errc() || *end != '\0') return word + " is not a count";
    word = std::to_string(value);
    return std::string();
  };
  return {normalize, ""};
}

// An option whose value is one of a few words.
template <typename Target, typename Value = Target>
CLI::Option* add_choice(CLI::App& command, const std::string& flag, Target& target,
                        const std::map<std::string, Value>& choices, const std::string& help) {
  const auto choose = [&target, choices](const std::string& word) { target = choices.at(word); };
  const CLI::IsMember is_choice(choices);
  return command.add_option_function<std::string>(flag, choose, help)
      ->check(is_choice.description(""))
      ->type_name(is_choice.get_description());
}

inline CLI::Option* add_path(CLI::App& command, const std::string& flag,
                             std::filesystem::path& target, const std::string& help) {
  const auto assign = [&target, flag](const std::string& word) {
    if (word.empty()) throw CLI::ValidationError(flag, "the path is empty");
    target = word;
  };
  return command.add_option_function<std::string>(flag, assign, help)->type_name("FILE");
}

// A list that takes one value each time that its flag is given, so that MODEL may come after it.
CLI::Option* add_list(CLI::App& command, const std::string& flag, auto& target,
                      const std::string& type, const std::string& help) {
  return command.add_option(flag, target, help)->allow_extra_args(false)->type_name(type);
}

CLI::Option* add_count(CLI::App& command, const std::string& flag, auto& target,
                       const std::string& help) {
  return command.add_option(flag, target, help)
      ->transform(decimal())
      ->check(in_range(1, std::numeric_limits<int32_t>::max()))
      ->type_name("N");
}

CLI::Option* add_rate(CLI::App& command, const std::string& flag, auto& target,
                      const std::string& help) {
  return command.add_option(flag, target, help)->check(in_range(0))->type_name("R");
}

}  // namespace hone::cli
