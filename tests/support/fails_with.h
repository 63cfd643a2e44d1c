#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "graph/error.h"

namespace hone::core {

// For EXPECT_TRUE: whether `call` throws an Error of this kind whose text holds `part`.
template <typename Call>
testing::AssertionResult fails_with(ErrorKind kind, std::string_view part, const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    if (error.kind() == kind &&
        std::string_view(error.what()).find(part) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "expected kind " << static_cast<int>(kind) << " and \"" << part << "\", got kind "
           << static_cast<int>(error.kind()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "did not fail with \"" << part << '"';
}

}  // namespace hone::core
