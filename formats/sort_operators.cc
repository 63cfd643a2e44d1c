#include "formats/sort_operators.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <string_view>

#include "graph/name_table.h"
#include "graph/subgraphs.h"

namespace hone::core {

void sort_operators(Model& model) {
  std::vector<Operator>& operators = model.operators;
  NameMap<int> producers;
  for (size_t i = 0; i < operators.size(); ++i) {
    for (const std::string& output : operators[i].outputs) {
      if (!output.empty() && !producers.contains(output)) producers[output] = static_cast<int>(i);
    }
  }

  std::vector<ShortList<int>> readers(operators.size());
  std::vector<size_t> awaited(operators.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t i = 0; i < operators.size(); ++i) {
    for (const std::string_view name : names_read_by(operators[i])) {
      const int* producer = producers.find(name);
      if (producer == nullptr) continue;
      readers[*producer].push_back(static_cast<int>(i));
      ++awaited[i];
    }
    if (awaited[i] == 0) ready.push(i);
  }

  std::vector<size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const int reader : readers[order.back()]) {
      if (--awaited[reader] == 0) ready.push(reader);
    }
  }
  if (order.size() < operators.size()) {
    const auto stuck = std::find_if(awaited.begin(), awaited.end(), [](size_t n) { return n > 0; });
    fail(ErrorKind::kBadFile, operators[stuck - awaited.begin()].describe(),
         " depends on a cycle of operators");
  }

  std::vector<Operator> sorted;
  sorted.reserve(order.size());
  for (const size_t i : order) sorted.push_back(std::move(operators[i]));
  operators = std::move(sorted);
}

}  // namespace hone::core
