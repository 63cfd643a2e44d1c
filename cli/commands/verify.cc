#include <fmt/core.h>

#include "cli/commands/commands.h"
#include "cli/data/synthetic_batch.h"
#include "cli/output/event.h"
#include "cli/output/text.h"
#include "cli/refusal.h"

namespace hone::cli {

void run(const VerifyArguments& arguments, Format format) {
  Session session = arguments.model.open();
  arguments.model.adapt(session);
  SyntheticBatch batch(session, arguments.batch);
  if (arguments.training) batch.add_labels(session);
  batch.fill_randomly();
  const Verification found = session.verify(batch.inputs(), batch.labels());

  const std::string_view backend = backend_name(arguments.model.options.backend);
  if (format == Format::kJson) {
    print_event("verify", {{"backend", backend},
                           {"agrees", found.agrees},
                           {"compared", found.compared},
                           {"error", found.error},
                           {"layer", found.layer},
                           {"primitive", found.primitive}});
  } else if (found.agrees) {
    fmt::print("{} agrees with the reference in all {}\nThe largest error is {:.1e}, in {} of {}\n",
               backend, count_text(found.compared, "operation"), found.error, found.primitive,
               printable(found.layer));
  }
  if (!found.agrees) {
    refuse("{} first differs from the reference in {} of {}, by {:.1e}", backend, found.primitive,
           found.layer, found.error);
  }
}

}  // namespace hone::cli
