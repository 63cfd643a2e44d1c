#include "cli/output/text.h"

#include <gtest/gtest.h>

#include "cli/output/table.h"

namespace hone::cli {
namespace {

TEST(Text, SpellsOutWhatATerminalWouldActOn) {
  const std::pair<std::string, std::string> cases[] = {
      {"été 層 \U0001F600", "été 層 \U0001F600"},
      {"a\x1b[2J\n\x7f", R"(a\x1b[2J\x0a\x7f)"},
      {"\xc2\x9b", R"(\xc2\x9b)"},          // the one-character form of ESC [
      {"\xe2\x80\xa8", R"(\xe2\x80\xa8)"},  // a line separator
      {"\xc0\xaf", R"(\xc0\xaf)"},          // an overlong slash
      {"\xff\xe5\xb1", R"(\xff\xe5\xb1)"},
  };
  for (const auto& [text, shown] : cases) EXPECT_EQ(printable(text), shown);
  EXPECT_EQ(printable_lines("a\n\rb"), "a\n\\x0db");
}

TEST(Text, PicksAUnitThatFits) {
  EXPECT_EQ(size_text(1000), "1000 B");
  EXPECT_EQ(size_text(1536), "1.5 KiB");
  EXPECT_EQ(size_text(160 << 20), "160.0 MiB");
  EXPECT_EQ(duration_text(25e-6), "25.0 us");
  EXPECT_EQ(duration_text(0.0082), "8.20 ms");
  EXPECT_EQ(duration_text(119.7), "2 min 0 s");
  EXPECT_EQ(duration_text(7500), "2 h 5 min");
  EXPECT_EQ(count_text(1, "step"), "1 step");
  EXPECT_EQ(count_text(1875, "step"), "1,875 steps");
}

TEST(Table, AlignsColumnsByCharacters) {
  Table table({{"Name"}, {"N", Table::kRight}, {"Note"}});
  table.add({"été", "100", ""});
  table.add({"a\tb", "7", "x"});
  EXPECT_EQ(table.text(),
            "Name      N  Note\n"
            "été     100\n"
            "a\\x09b    7  x\n");
}

TEST(Table, IsNotWidenedByAVeryLongName) {
  Table table({{"Name"}, {"N"}});
  const std::string name(1000, 'a');
  table.add({name, "1"});
  EXPECT_EQ(table.text(), "Name  N\n" + name + "  1\n");
}

}  // namespace
}  // namespace hone::cli
