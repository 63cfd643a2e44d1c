# For another device it is one file, with the library inside.
set(library hone::hone)
if(CMAKE_CROSSCOMPILING)
  set(library hone::hone_static)
endif()

# Arrays and batches, which the fuzz targets use too.
hone_library(hone_cli_data
  USES fmt::fmt ${library}
  SOURCES
    data/dataset.cc
    data/element_type.cc
    data/feature_cache.cc
    data/label_reader.cc
    data/mapped_file.cc
    data/named_array.cc
    data/npy.cc
    data/npy_header.cc
    data/sample_order.cc
    data/synthetic_batch.cc
    output/text.cc
    pending_file.cc
)

# All else but main(), so that tests can reach the parts.
hone_library(hone_cli_parts
  USES hone_cli_data
  PRIVATELY_USES CLI11::CLI11 nlohmann_json::nlohmann_json
  SOURCES
    arguments.cc
    commands/bench.cc
    commands/devices.cc
    commands/export.cc
    commands/infer.cc
    commands/inspect.cc
    commands/train.cc
    commands/verify.cc
    commands/train_setup.cc
    destination.cc
    interruption.cc
    output/event.cc
    output/loss_curve.cc
    output/profile_report.cc
    output/progress_bar.cc
    output/table.cc
    output/training_log.cc
    recipe_options.cc
)
# CLI11's templates are slow to optimize, and run once.
set_source_files_properties(arguments.cc recipe_options.cc
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)

hone_program(hone_cli
  USES hone_cli_parts
  SOURCES
    main.cc
)
set_target_properties(hone_cli PROPERTIES OUTPUT_NAME hone)
