#include <csignal>
#include <cstdio>
#include <exception>
#include <new>

#include "cli/arguments.h"
#include "cli/commands/commands.h"
#include "cli/output/text.h"
#include "cli/refusal.h"

namespace {

namespace cli = hone::cli;

int run_command(int argc, char** argv) {
  const auto parsed = cli::parse_arguments(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  const auto& invocation = std::get<cli::Invocation>(parsed);
  std::visit([&](const auto& arguments) { cli::run(arguments, invocation.format); },
             invocation.command);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // a write beyond `ulimit -f` then fails, as on a full disk
  try {
    const int status = run_command(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      cli::refuse("cannot write to standard output");
    }
    return status;
  } catch (const std::bad_alloc&) {
    std::fputs("hone: out of memory\n", stderr);
  } catch (const std::exception& error) {
    // fmt::print would throw if standard error is full too.
    std::fprintf(stderr, "hone: %s\n", cli::printable_lines(error.what()).c_str());
  }
  return cli::kExitRefused;
}
