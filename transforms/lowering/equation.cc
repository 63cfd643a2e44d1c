#include "transforms/lowering/equation.h"

#include <algorithm>
#include <set>
#include <string_view>

#include "graph/error.h"

namespace hone::core {
namespace {

// An ellipsis takes the last few, so that those of different lengths broadcast.
constexpr std::string_view kEllipsisLabels = "01234567";

std::string spelled(std::string labels, int64_t ellipsis_axes) {
  const size_t at = labels.find("...");
  if (at == std::string::npos || ellipsis_axes < 0) return labels;
  return labels.replace(at, 3, kEllipsisLabels.substr(kEllipsisLabels.size() - ellipsis_axes));
}

}  // namespace

Equation parse_equation(std::string written, const std::vector<int>& ranks) {
  std::erase(written, ' ');
  const auto require = [&](bool condition, const char* problem) {
    if (!condition) fail(ErrorKind::kUnsupported, "the equation \"", written, "\" ", problem);
  };
  const auto are_distinct = [](const std::string& labels) {
    return std::set<char>(labels.begin(), labels.end()).size() == labels.size();
  };
  require(written.find_first_of(kEllipsisLabels) == std::string::npos, "has digits");
  const size_t arrow = written.find("->");
  std::string left = written.substr(0, arrow) + ',';
  require(std::ranges::count(left, ',') == std::ssize(ranks), "does not fit the inputs");

  Equation equation;
  std::string all;
  for (const int rank : ranks) {
    const std::string term = left.substr(0, left.find(','));
    left.erase(0, term.size() + 1);
    const std::string& labels =
        equation.inputs.emplace_back(spelled(term, rank + 3 - std::ssize(term)));
    require(std::ssize(labels) == rank, "does not fit the inputs");
    require(are_distinct(labels), "takes a diagonal");
    all += labels;
  }
  const auto is_used = [&](char label) { return all.find(label) != std::string::npos; };
  std::string output = "...";
  if (arrow != std::string::npos) {
    output = written.substr(arrow + 2);
  } else {
    for (char label = 'A'; label <= 'z'; ++label) {
      if (std::ranges::count(all, label) == 1) output += label;
    }
  }
  equation.output = spelled(output, std::ranges::count_if(kEllipsisLabels, is_used));
  require(are_distinct(equation.output) && std::ranges::all_of(equation.output, is_used),
          "has an output that its inputs do not give");
  return equation;
}

}  // namespace hone::core
