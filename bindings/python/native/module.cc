// hone._native: hone::Session for Python. Every call that can take or wait long releases the GIL.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/python/native/arrays.h"
#include "bindings/python/native/conversions.h"

namespace hone::python {
namespace {

using nb::literals::operator""_a;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;
using Glob = std::optional<const char*>;

using Arrays = Annotated<"hone.records.Arrays">;
using ArrayList = Annotated<"list[numpy.typing.NDArray[typing.Any]]">;
using AnyFile = Annotated<"str | os.PathLike[str] | bytes">;
using AnyInitializer = Annotated<"hone.options.Initializer">;
using AnyOptions = Annotated<"hone.options.Options">;

template <typename Function>
auto unlocked(const Function& function) {
  const nb::gil_scoped_release release;
  return function();
}

// A method that takes inputs and labels.
template <typename Result>
auto with_labels(Result (Session::*method)(Tensors, Tensors)) {
  return [method](Session& session, const Arrays& inputs, const Arrays& labels) {
    const Arguments first(inputs);
    const Arguments second(labels);
    return unlocked([&] { return (session.*method)(first.tensors(), second.tensors()); });
  };
}

Outputs run(Session& session, void (Session::*method)(Tensors, Outputs&), const Arrays& inputs) {
  const Arguments arguments(inputs);
  Outputs outputs;
  unlocked([&] { (session.*method)(arguments.tensors(), outputs); });
  return outputs;
}

auto with_outputs(void (Session::*method)(Tensors, Outputs&)) {
  return [method](Session& session, const Arrays& inputs) {
    return nb::borrow<ArrayList>(to_arrays(run(session, method, inputs)));
  };
}

auto with_batches(void (Session::*method)(Tensors)) {
  return [method](Session& session, const Arrays& batches) {
    const Arguments arguments(batches);
    unlocked([&] { (session.*method)(arguments.tensors()); });
  };
}

Initializer to_initializer(const AnyInitializer& name) {
  return bindings::choice_named<Initializer>(Value{name}.as<std::string>());
}

uint32_t kinds_of(bool trained, bool frozen, bool statistics) {
  return (trained ? HONE_VALUES_TRAINED : 0) | (frozen ? HONE_VALUES_FROZEN : 0) |
         (statistics ? HONE_VALUES_STATISTICS : 0);
}

Session open(const AnyFile& model, const std::optional<AnyOptions>& options,
             const std::optional<AnyFile>& init_net) {
  const Options settings = options ? bindings::read_options(Value{*options}) : Options();
  return std::visit(
      [&]<typename Source>(const Source& file) {
        if (!init_net) return unlocked([&] { return Session::open(file, settings); });
        const File weights = to_file(*init_net);
        if (!std::holds_alternative<Source>(weights)) {
          throw nb::type_error("give both nets as paths, or both as bytes");
        }
        return unlocked(
            [&] { return Session::open_caffe2(file, std::get<Source>(weights), settings); });
      },
      to_file(model));
}

void bind_steps(nb::class_<Session>& type) {
  type.def("train_step", with_labels(&Session::train_step), "inputs"_a, "labels"_a,
           "Takes one step, all or nothing, and returns the batch's loss before it.");
  type.def(
      "evaluate",
      [](Session& session, const Arrays& inputs, const Arrays& labels) {
        const Metrics metrics = with_labels(&Session::evaluate)(session, inputs, labels);
        return annotated<"hone.records.Metrics">(
            record("Metrics", metrics.loss, metrics.accuracy, metrics.count));
      },
      "inputs"_a, "labels"_a, "Scores the model as inference runs it.");
  type.def("infer", with_outputs(&Session::infer), "inputs"_a,
           "Returns the model's outputs, in its order.");
  type.def("forward", with_outputs(&Session::forward), "inputs"_a,
           "Returns the outputs as training computes them, for a loss of your own.");
  type.def("backward", with_labels(&Session::backward), "inputs"_a, "gradients"_a,
           "Takes one step, from your loss's gradients of the outputs.");
  type.def(
      "extract_features",
      [](Session& session, const Arrays& inputs) {
        Outputs features = run(session, &Session::extract_features, inputs);
        const std::vector<TensorView> views = features.views();
        const nb::list arrays = to_arrays(std::move(features));
        nb::dict named;
        for (size_t i = 0; i < views.size(); ++i) named[nb::cast(views[i].name())] = arrays[i];
        return annotated<"dict[str, numpy.typing.NDArray[typing.Any]]">(named);
      },
      "inputs"_a, "Runs the frozen layers. Other calls take the results in place of the inputs.");
  type.def("set_cancelled", &Session::set_cancelled, "cancelled"_a,
           "While true, steps on any thread stop, change nothing and raise CancelledError.");
  type.def_prop_rw("learning_rate", &Session::learning_rate, &Session::set_learning_rate,
                   Unlocked());
  type.def_prop_ro("step_count", &Session::step_count, Unlocked());
}

void bind_values(nb::class_<Session>& type) {
  type.def(
      "values",
      [](const Session& session, Glob glob, bool trained, bool frozen, bool statistics) {
        const uint32_t kinds = kinds_of(trained, frozen, statistics);
        return to_array(unlocked([&] { return session.values(glob.value_or(nullptr), kinds); }));
      },
      "glob"_a = nb::none(), nb::kw_only(), "trained"_a = true, "frozen"_a = true,
      "statistics"_a = true, "The matching parameters, end to end in the order of `parameters`.");
  type.def(
      "set_values",
      [](Session& session, const nb::ndarray<const float, nb::c_contig, nb::device::cpu>& values,
         Glob glob, bool trained, bool frozen, bool statistics) {
        session.set_values({values.data(), values.size()}, glob.value_or(nullptr),
                           kinds_of(trained, frozen, statistics));
      },
      "values"_a, "glob"_a = nb::none(), nb::kw_only(), "trained"_a = true, "frozen"_a = true,
      "statistics"_a = true, Unlocked(), "Takes what `values` returns for the same arguments.");
  type.def(
      "gradients",
      [](const Session& session, Glob glob) {
        return to_array(unlocked([&] { return session.gradients(glob.value_or(nullptr)); }));
      },
      "glob"_a = nb::none(), "The latest step's, end to end. Needs `keep_gradients`.");
  type.def(
      "reinitialize",
      [](Session& session, Glob glob, const AnyInitializer& initializer, uint64_t seed) {
        const Initializer kind = to_initializer(initializer);
        unlocked([&] { session.reinitialize(kind, seed, glob.value_or(nullptr)); });
      },
      "glob"_a = nb::none(), nb::kw_only(), "initializer"_a = "xavier", "seed"_a = 0,
      "Starts the matching parameters afresh.");
}

void bind_adaptations(nb::class_<Session>& type) {
  type.def(
      "replace_head",
      [](Session& session, int64_t classes, bool keep_rows, Glob output,
         const AnyInitializer& initializer, uint64_t seed) {
        const HeadOptions head = {classes, keep_rows, output.value_or(""),
                                  to_initializer(initializer), seed};
        unlocked([&] { session.replace_head(head); });
      },
      "classes"_a, nb::kw_only(), "keep_rows"_a = false, "output"_a = nb::none(),
      "initializer"_a = "xavier", "seed"_a = 0, "Gives the last layer that many classes.");
  type.def(
      "add_lora",
      [](Session& session, const char* glob, int64_t rank, std::optional<float> alpha,
         uint64_t seed) {
        session.add_lora({rank, alpha, glob, seed});
      },
      "glob"_a = "*", nb::kw_only(), "rank"_a = 8, "alpha"_a = nb::none(), "seed"_a = 0, Unlocked(),
      "Freezes the matching matrices, and trains a low-rank addition to each.");
  type.def("restore_batch_norm", with_batches(&Session::restore_batch_norm), "batches"_a,
           "Puts back batch norm that the exporter folded. Takes each batch's inputs in turn.");
  type.def("reestimate_batch_norm", with_batches(&Session::reestimate_batch_norm), "batches"_a,
           "Sets the running statistics to those of the batches. Takes their inputs in turn.");
}

void bind_saving(nb::class_<Session>& type) {
  type.def("save_checkpoint", &Session::save_checkpoint, "path"_a, Unlocked());
  type.def("checkpoint_bytes", [](Session& session) {
    const std::vector<std::byte> bytes = unlocked([&] { return session.checkpoint_bytes(); });
    return nb::bytes(bytes.data(), bytes.size());
  });
  type.def(
      "load_checkpoint",
      [](Session& session, const AnyFile& checkpoint) {
        std::visit([&](const auto& file) { unlocked([&] { session.load_checkpoint(file); }); },
                   to_file(checkpoint));
      },
      "checkpoint"_a);
  type.def(
      "load_by_name",
      [](Session& session, const AnyFile& checkpoint) {
        const LoadReport report = std::visit(
            [&](const auto& file) { return unlocked([&] { return session.load_by_name(file); }); },
            to_file(checkpoint));
        return annotated<"hone.records.LoadReport">(
            record("LoadReport", report.carried, report.skipped));
      },
      "checkpoint"_a, "Takes from any model's checkpoint the tensors whose names and shapes fit.");
  type.def(
      "set_note",
      [](Session& session, const char* key, const char* text) { session.set_note(key, text); },
      "key"_a, "text"_a, Unlocked(), "Text of your own that checkpoints and snapshots carry.");
  type.def("note", &Session::note, "key"_a, Unlocked());
  type.def("snapshot", &Session::snapshot, Unlocked());
  type.def("roll_back", &Session::roll_back, "snapshot"_a, Unlocked());
  type.def(
      "export_onnx",
      [](Session& session, const std::filesystem::path& path, bool keep_batch_norm) {
        session.export_onnx(path, {keep_batch_norm});
      },
      "path"_a, nb::kw_only(), "keep_batch_norm"_a = false, Unlocked());
}

auto ports(std::vector<Port> (Session::*method)() const) {
  return [method](const Session& session) {
    nb::list list;
    for (const Port& port : unlocked([&] { return (session.*method)(); })) {
      const nb::object shape = port.shape ? to_tuple(*port.shape) : nb::none();
      list.append(record("Port", port.name, name_of(port.type), shape));
    }
    return annotated<"list[hone.records.Port]">(list);
  };
}

void bind_descriptions(nb::class_<Session>& type) {
  type.def_prop_ro("inputs", ports(&Session::inputs));
  type.def_prop_ro("outputs", ports(&Session::outputs));
  type.def_prop_ro("parameters", [](const Session& session) {
    nb::list list;
    for (const Parameter& each : unlocked([&] { return session.parameters(); })) {
      list.append(record("Parameter", each.name, to_tuple(each.shape), each.trains, each.reason));
    }
    return annotated<"list[hone.records.Parameter]">(list);
  });
  type.def_prop_ro("blockers", &Session::blockers, Unlocked(),
                   "What keeps the model from being trained.");
  type.def(
      "estimate_memory",
      [](Session& session, const Arrays& inputs, const std::optional<Arrays>& labels) {
        const MemoryEstimate bytes = with_labels(&Session::estimate_memory)(
            session, inputs, labels.value_or(nb::borrow<Arrays>(nb::none())));
        return annotated<"hone.records.Memory">(
            record("Memory", bytes.total, bytes.parameters, bytes.optimizer, bytes.activations));
      },
      "inputs"_a, "labels"_a = nb::none(), "For a step, or an inference without labels.");
  type.def("release_memory", &Session::release_memory, Unlocked());
}

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) try {
  std::rethrow_exception(thrown);
} catch (const Error& error) {
  const nb::object classes = nb::module_::import_("hone.errors").attr("BY_STATUS");
  const nb::object type = classes[nb::int_(static_cast<int>(error.status()))];
  PyErr_Format(type.ptr(), "%s", error.what());  // which copes with a name that is not UTF-8
}

void bind(nb::module_& module) {
  nb::register_exception_translator(raise_in_python);
  module.def("version", version);
  const nb::class_<Snapshot> snapshot(module, "Snapshot", "A session's state, for `roll_back`.");
  nb::class_<Session> type(module, "Session",
                           "A model, its weights and the state of its training.");
  type.def(
      "__init__",
      [](Session* self, const AnyFile& model, const std::optional<AnyOptions>& options,
         const std::optional<AnyFile>& init_net) {
        new (self) Session(open(model, options, init_net));
      },
      "model"_a, "options"_a = nb::none(), nb::kw_only(), "init_net"_a = nb::none(),
      "Opens an ONNX file, or with `init_net` a Caffe2 predict_net.");
  bind_steps(type);
  bind_values(type);
  bind_adaptations(type);
  bind_saving(type);
  bind_descriptions(type);
}

}  // namespace
}  // namespace hone::python

NB_MODULE(_native, module) { hone::python::bind(module); }
