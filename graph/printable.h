// Text from a file may hold any bytes. These spell out the unfit ones, as \xNN.
#pragma once

#include <string>
#include <string_view>

namespace hone::core {

// What a C string and JSON can hold: UTF-8, with no NUL.
std::string as_utf8(std::string_view bytes);

// What a log or a terminal can show as one line: also no control characters, and no marks that
// reorder text.
std::string printable(std::string_view bytes);

}  // namespace hone::core
