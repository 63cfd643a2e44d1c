#include "graph/error.h"

#include <sstream>

#include "graph/printable.h"

namespace hone::core {

void TextPart::write_literal(std::ostream& stream, const void* literal) {
  stream << static_cast<const char*>(literal);
}

std::string text_of_parts(std::initializer_list<TextPart> parts) {
  std::ostringstream stream;
  stream.exceptions(std::ios::badbit);  // or running out of memory would cut the text short
  stream.imbue(std::locale::classic());
  for (const TextPart& part : parts) part.write_to(stream);
  return stream.str();
}

void fail_with_parts(ErrorKind kind, std::initializer_list<TextPart> parts) {
  throw Error(kind, printable(text_of_parts(parts)));
}

}  // namespace hone::core
