#include "cli/output/table.h"

#include <algorithm>
#include <utility>

#include "cli/output/text.h"

namespace hone::cli {
namespace {

// A wider cell pushes the rest of its row aside, or one long name would pad every row.
constexpr size_t kWidestColumn = 120;

size_t character_count(const std::string& utf8) {
  return std::count_if(utf8.begin(), utf8.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

Table::Table(const std::vector<Column>& columns) : widths_(columns.size()) {
  std::vector<std::string> titles;
  for (const Column& column : columns) {
    aligns_.push_back(column.align);
    titles.push_back(column.title);
  }
  add(std::move(titles));
}

void Table::add(std::vector<std::string> cells) {
  for (size_t column = 0; column < widths_.size(); ++column) {
    cells[column] = printable(cells[column]);
    const size_t width = character_count(cells[column]);
    if (width <= kWidestColumn) widths_[column] = std::max(widths_[column], width);
  }
  rows_.push_back(std::move(cells));
}

std::string Table::text() const {
  std::string text;
  for (const auto& row : rows_) {
    for (size_t column = 0; column < row.size(); ++column) {
      const size_t width = std::min(character_count(row[column]), widths_[column]);
      const std::string padding(widths_[column] - width, ' ');
      text += aligns_[column] == kLeft ? row[column] + padding : padding + row[column];
      text += "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace hone::cli
