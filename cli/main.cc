#include <fmt/core.h>

#include <cstdio>
#include <exception>
#include <new>

#include "cli/arguments.h"
#include "cli/commands/commands.h"
#include "cli/output/text.h"
#include "cli/refusal.h"

int main(int argc, char** argv) {
  namespace cli = hone::cli;
  try {
    const auto parsed = cli::parse_arguments(argc, argv);
    if (const int* status = std::get_if<int>(&parsed)) return *status;
    const auto& invocation = std::get<cli::Invocation>(parsed);
    std::visit([&](const auto& arguments) { cli::run(arguments, invocation.format); },
               invocation.command);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      cli::refuse("cannot write to standard output");
    }
    return 0;
  } catch (const std::bad_alloc&) {
    fmt::print(stderr, "hone: out of memory\n");
  } catch (const std::exception& error) {
    fmt::print(stderr, "hone: {}\n", cli::printable_lines(error.what()));
  }
  return cli::kExitRefused;
}
