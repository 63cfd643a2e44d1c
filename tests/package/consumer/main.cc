// Succeeds if the installed library has the version given.
#include <hone/hone.hpp>
#include <string_view>

int main(int argc, char** argv) {
  return argc == 2 && std::string_view(argv[1]) == hone_version() ? 0 : 1;
}
