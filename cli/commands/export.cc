#include "cli/commands/commands.h"
#include "cli/destination.h"
#include "cli/output/written_file.h"

namespace hone::cli {

void run(const ExportArguments& arguments, Format format) {
  check_destination(arguments.out,
                    {arguments.model.path, arguments.model.init_net, arguments.checkpoint});
  Session session = arguments.model.open();
  if (!arguments.checkpoint.empty()) session.load_checkpoint(arguments.checkpoint);
  session.export_onnx(arguments.out, arguments.options);
  print_written_file("export", arguments.out, format);
}

}  // namespace hone::cli
