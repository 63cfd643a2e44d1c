#pragma once

#include <string>
#include <vector>

namespace hone::cli {

// Rows under a heading, each column as wide as its widest cell. Cells may hold text from a file.
class Table {
 public:
  enum Align { kLeft, kRight };
  struct Column {
    std::string title;
    Align align = kLeft;
  };

  explicit Table(const std::vector<Column>& columns);

  // One cell for each column.
  void add(std::vector<std::string> cells);

  [[nodiscard]] std::string text() const;

 private:
  std::vector<Align> aligns_;
  std::vector<size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace hone::cli
