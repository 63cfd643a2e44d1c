// The commands. Each prints its results on standard output, and throws to refuse.
#pragma once

#include "cli/arguments.h"

namespace hone::cli {

void run(const InspectArguments& arguments, Format format);
void run(const TrainArguments& arguments, Format format);
void run(const InferArguments& arguments, Format format);
void run(const ExportArguments& arguments, Format format);
void run(const BenchArguments& arguments, Format format);
void run(const VerifyArguments& arguments, Format format);
void run(const DevicesArguments& arguments, Format format);

}  // namespace hone::cli
