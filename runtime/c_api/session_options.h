// hone_options: its defaults, and what it asks of a session.
#pragma once

#include "hone/hone.h"
#include "runtime/session/options.h"

namespace hone::core {

hone_options default_options();

SessionOptions session_options(const hone_options& options);

}  // namespace hone::core
