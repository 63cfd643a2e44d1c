// The model's operator that a node stems from, for messages and profiles. Copies share the text.
#pragma once

#include <memory>
#include <ostream>
#include <string>
#include <utility>

namespace hone::core {

class Origin {
 public:
  Origin() = default;
  // NOLINTBEGIN(google-explicit-constructor): it stands for its text
  Origin(std::string text) : text_(std::make_shared<const std::string>(std::move(text))) {}
  Origin(const char* text) : Origin(std::string(text)) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] bool empty() const { return text_ == nullptr; }
  [[nodiscard]] std::string str() const { return empty() ? "" : *text_; }

  friend std::ostream& operator<<(std::ostream& stream, const Origin& origin) {
    return stream << origin.str();
  }

 private:
  std::shared_ptr<const std::string> text_;
};

}  // namespace hone::core
