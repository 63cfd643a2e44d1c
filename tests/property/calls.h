// What an app may do with a session.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "hone/hone.hpp"
#include "tests/property/random_model.h"

namespace hone::property {

// By a name for people, such as "output 0".
using Results = std::map<std::string, std::vector<float>>;

// One call on one session. Equal dice give equal data.
struct Turn {
  Session& session;
  const RandomModel& model;
  const Options& options;
  int64_t batch;
  Dice dice;
  Results results = {};
};

struct Call {
  const char* name;
  int64_t odds;
  void (*make)(Turn&);
  // A plainer call that has to give the same results, if there is one.
  void (*equivalent)(Turn&) = nullptr;
};

// A training step and an inference are always among them.
std::vector<const Call*> random_calls(Dice& dice);

// All but the backend and the budget.
Options random_options(Dice& dice, const RandomModel& model);

}  // namespace hone::property
