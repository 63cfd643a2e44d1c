#include "cli/output/table.h"

#include <algorithm>
#include <utility>

#include "cli/output/text.h"

namespace hone::cli {
namespace {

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
    widths_[column] = std::max(widths_[column], character_count(cells[column]));
  }
  rows_.push_back(std::move(cells));
}

std::string Table::text() const {
  std::string text;
  for (const auto& row : rows_) {
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths_[column] - character_count(row[column]), ' ');
      text += aligns_[column] == kLeft ? row[column] + padding : padding + row[column];
      text += "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace hone::cli
