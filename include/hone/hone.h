// hone's C interface: open an inference model, train it, run it, and write it back.
//
// Errors. A call that can fail returns a status, and hone_last_error() gives the cause. A call that
// fails changes neither the session nor a file. Nothing aborts, throws or prints.
//
// Structs that grow. A struct that starts with `struct_size` may gain fields at its end. Set that
// field to the struct's sizeof, and hone touches no byte beyond it.
//
// Ownership. hone keeps no pointer that it is given. Text that it hands out belongs to the handle
// that it came from, and lasts as long, or until a call adapts that session's model or loads into
// it. All text and all paths are UTF-8.
//
// Threads. Separate sessions are independent. Calls on one session take turns, from any thread;
// hone_close() has to be the last. While one thread trains on the CPU, another's hone_infer(), at
// shapes that it has run before, and its calls on a const session wait only for a step's commit.
#ifndef HONE_HONE_H_
#define HONE_HONE_H_

// NOLINTBEGIN(modernize-*, readability-identifier-naming): this header is C.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define HONE_API __attribute__((visibility("default")))
#else
#define HONE_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

// "major.minor.patch"
HONE_API const char* hone_version(void);

// ---- Errors -------------------------------------------------------------------------------------

typedef enum hone_status {
  HONE_OK = 0,
  HONE_INVALID_ARGUMENT = 1,  // an option, or a call's names, shapes, types or labels
  HONE_BAD_FILE = 2,          // a model or checkpoint that is damaged, foreign or inconsistent
  HONE_UNSUPPORTED = 3,       // valid, but beyond what hone does
  HONE_NOT_FINITE = 4,        // an input, the loss or a gradient
  HONE_IO_ERROR = 5,
  HONE_OUT_OF_MEMORY = 6,   // also where the memory budget is too small
  HONE_INTERNAL_ERROR = 7,  // a fault in hone
  HONE_CANCELLED = 8,       // see hone_set_cancelled()
  // The one failure that changes the session. It has gone back to the host's copy of its state, at
  // most 30 seconds of training old, and to the CPU backend. hone_get_step_count() gives the step.
  HONE_DEVICE_LOST = 9
} hone_status;

// The cause of this thread's latest failure, valid until its next one. Never null.
HONE_API const char* hone_last_error(void);

// ---- Tensors ------------------------------------------------------------------------------------

// Numbered as in ONNX.
typedef enum hone_type {
  HONE_FLOAT32 = 1,
  HONE_UINT8 = 2,
  HONE_INT8 = 3,
  HONE_UINT16 = 4,
  HONE_INT16 = 5,
  HONE_INT32 = 6,
  HONE_INT64 = 7,
  HONE_BOOL = 9,
  HONE_FLOAT16 = 10,
  HONE_FLOAT64 = 11,
  HONE_UINT32 = 12,
  HONE_UINT64 = 13,
  HONE_BFLOAT16 = 16
} hone_type;

enum { HONE_MAX_RANK = 8 };

// A view of a row-major array in the host's byte order, aligned for its type. Inputs and
// labels may be of any type: hone converts their values, and does not rescale them.
typedef struct hone_tensor {
  // An input's name; for labels, that of the output that they belong to. Null or "" stands for the
  // model's input or output at this tensor's own place in its list.
  const char* name;
  hone_type type;
  uint32_t rank;
  int64_t shape[HONE_MAX_RANK];
  const void* data;
  size_t byte_size;  // of `data`; checked against the type and the shape
  // 0 for a dense array. For an input's pixels of [N, H, W, C], the bytes from the start of one row
  // to the next, through all N * H rows. The last row needs no padding after it.
  size_t row_stride;
} hone_tensor;

// ---- Opening a model ----------------------------------------------------------------------------

typedef enum hone_backend {
  HONE_BACKEND_CPU = 0,
  HONE_BACKEND_REFERENCE = 1,  // plain loops, to check the other backends against
  HONE_BACKEND_VULKAN = 2      // a GPU; opening fails where there is none
} hone_backend;

// Each is a mean, by PyTorch's formula.
typedef enum hone_loss {
  // Cross-entropy after a Softmax or for integer labels, and the binary one after a Sigmoid.
  HONE_LOSS_AUTO = 0,
  HONE_LOSS_CROSS_ENTROPY = 1,  // takes classes, or probabilities as floats of the output's shape
  HONE_LOSS_MSE = 2,
  HONE_LOSS_BINARY_CROSS_ENTROPY = 3,
  HONE_LOSS_L1 = 4,
  HONE_LOSS_HUBER = 5,
  HONE_LOSS_KL = 6  // takes a teacher's probabilities, of the output's shape
} hone_loss;

// The loss on one tensor of labels. A step minimises the sum over the labels that it is given.
// Labels that name the same output take that output's terms in turn.
typedef struct hone_loss_term {
  const char* output;  // null for those that no other term names
  hone_loss kind;      // HONE_LOSS_AUTO leaves it to the options' `loss`
  float weight;        // more than 0

  // Cross-entropy's.
  float label_smoothing;
  const float* class_weights;  // none, or one for each class
  size_t class_weight_count;
  bool ignores_label;
  int64_t ignored_label;

  float huber_delta;  // 0 stands for 1
  float temperature;  // KL's: softens both sides, and its square scales the loss. 0 stands for 1
} hone_loss_term;

// With PyTorch's formulas and defaults.
typedef enum hone_optimizer {
  HONE_OPTIMIZER_SGD = 0,
  HONE_OPTIMIZER_ADAM = 1,
  HONE_OPTIMIZER_ADAMW = 2
} hone_optimizer;

// Factors for the weights that a glob matches. Where several groups match, theirs multiply.
typedef struct hone_group {
  const char* glob;
  float rate_factor;   // on the learning rate
  float decay_factor;  // on the weight decay
} hone_group;

// What becomes of the learning rate after any warm-up. Schedules count the optimizer's updates.
typedef enum hone_schedule {
  HONE_SCHEDULE_CONSTANT = 0,
  HONE_SCHEDULE_STEP = 1,         // times `decay_factor` after each `decay_updates`
  HONE_SCHEDULE_EXPONENTIAL = 2,  // the same, a little at each update
  HONE_SCHEDULE_COSINE = 3        // down to `decay_factor` of it in `decay_updates`, and then level
} hone_schedule;

typedef enum hone_pixels {
  HONE_PIXELS_NONE = 0,
  HONE_PIXELS_GREY = 1,
  HONE_PIXELS_RGB = 2,
  HONE_PIXELS_BGR = 3,
  HONE_PIXELS_RGBA = 4,
  HONE_PIXELS_BGRA = 5
} hone_pixels;

// What hone does to one input before the model reads it. It becomes part of the model: it does not
// train, and an export keeps it. A field that is zero asks for nothing.
typedef struct hone_preprocessing {
  const char* input;  // null where the model has one

  // Of (x - mean) * scale, on the raw values. Each has one value, or one for each of the model's
  // channels, in the model's order.
  const float* mean;
  size_t mean_count;
  const float* scale;
  size_t scale_count;

  bool channels_last;  // the app's array has them last, wherever the model has them
  // The app's array is uint8, with these channels last. Alpha is dropped and grey is repeated.
  hone_pixels pixels;
  hone_pixels model_pixels;  // what the model takes; by default grey, RGB or RGBA, by its channels
  int32_t channel_axis;      // the model's, for a graph that does not tell
} hone_preprocessing;

// Stands in a field whose default depends on the optimizer or on the model.
enum { HONE_DEFAULT = -1 };

// Start from hone_options_init(). Where a comment names no default, it is zero.
typedef struct hone_options {
  size_t struct_size;

  hone_backend backend;
  int32_t threads;         // 0 lets hone choose
  uint64_t memory_budget;  // in bytes, for all that the session holds; 0 for no bound
  uint64_t seed;           // of the random choices that training makes

  // Globs over parameter names, with * and ?. A weight trains if `train` or one of the presets
  // below names it, or none of them is set, and it matches none of `freeze`.
  const char* const* train;
  size_t train_count;
  const char* const* freeze;
  size_t freeze_count;

  hone_loss loss;
  hone_optimizer optimizer;  // Adam
  float learning_rate;       // 0.001
  float momentum;            // SGD's
  float beta1;               // 0.9
  float beta2;               // 0.999
  float epsilon;             // 1e-8
  float weight_decay;        // HONE_DEFAULT: 0.01 for AdamW, otherwise 0

  // running = momentum * running + (1 - momentum) * batch, as in ONNX.
  float batch_norm_momentum;        // HONE_DEFAULT: the model file's, otherwise 0.9
  bool batch_norm_frozen;           // train on the running statistics, and leave them alone
  bool batch_norm_biased_variance;  // in the running variance, as ONNX has it and PyTorch does not

  // Tensors at which to end the model, in place of its own outputs. Inputs that they don't need go.
  const char* const* outputs;
  size_t output_count;
  // What the inputs are declared as: "[NAME[:TYPE]:]1x3x224x224", with -1 for a free axis, or
  // "[NAME:]TYPE". The shape is the model's, before `preprocessing` moves or adds channels.
  const char* const* input_shapes;
  size_t input_shape_count;
  int64_t input_batch;  // declared by the inputs and the export; -1 for free. Calls take any.
  const hone_preprocessing* preprocessing;
  size_t preprocessing_count;

  // Presets for what trains. A layer is an operator with a filter, a matrix or an embedding table.
  bool train_head;            // the layers that feed no other, and what follows them
  int64_t train_last_layers;  // that many, and what lies between and after them
  bool train_biases;          // and shifts
  bool train_norms;           // the scales and shifts of normalisation

  const hone_loss_term* loss_terms;
  size_t loss_term_count;
  const hone_group* groups;
  size_t group_count;
  bool nesterov;    // for SGD with momentum
  float clip_norm;  // the most that the norm over all gradients may be; 0 for no bound
  // 1. With more, an update takes the mean gradient over the samples of that many steps.
  int64_t steps_per_update;
  bool keep_gradients;  // for hone_get_gradients(), at the cost of their memory

  hone_schedule schedule;
  int64_t warmup_updates;  // update n of these has n / warmup_updates of the learning rate
  int64_t decay_updates;
  float decay_factor;

  uint32_t device;  // among those of the Vulkan backend, as hone_get_device() lists them
  // A file for compiled pipelines, which can save seconds at the first step. Null for none.
  const char* pipeline_cache;
} hone_options;

// Sets the defaults. `struct_size` is sizeof(hone_options).
HONE_API void hone_options_init(hone_options* options, size_t struct_size);

// A model, its weights, and the state of its training.
typedef struct hone_session hone_session;

// Opens an ONNX file. Null options are the defaults. A model that hone cannot train or run still
// opens, so that hone_get_blocker() can say why.
HONE_API hone_status hone_open(const char* path, const hone_options* options,
                               hone_session** session);

// The same from a file's bytes, which may be freed once the call returns.
HONE_API hone_status hone_open_memory(const void* bytes, size_t size, const hone_options* options,
                                      hone_session** session);

// The same two for a Caffe2 model: its binary predict_net, and the init_net with its weights.
HONE_API hone_status hone_open_caffe2(const char* predict_net, const char* init_net,
                                      const hone_options* options, hone_session** session);
HONE_API hone_status hone_open_caffe2_memory(const void* predict_net, size_t predict_size,
                                             const void* init_net, size_t init_size,
                                             const hone_options* options, hone_session** session);

// Null is allowed.
HONE_API void hone_close(hone_session* session);

// ---- Training and inference ---------------------------------------------------------------------
//
// The first axis is the batch, of any size at any call. The first call with new shapes compiles a
// program for them; later ones allocate nothing.

// One forward pass, backward pass and update, all or nothing. `loss`, which may be null, gets the
// batch's mean loss before the update.
HONE_API hone_status hone_train_step(hone_session* session, const hone_tensor* inputs,
                                     size_t input_count, const hone_tensor* labels,
                                     size_t label_count, float* loss);

typedef struct hone_metrics {
  size_t struct_size;
  float loss;      // the mean over the batch
  float accuracy;  // from 0 to 1, on the first labels that are classes; NaN if none are
  int64_t count;   // of those labels that are not ignored, or else of the samples
} hone_metrics;

// Scores the model as inference runs it, and changes nothing.
HONE_API hone_status hone_evaluate(hone_session* session, const hone_tensor* inputs,
                                   size_t input_count, const hone_tensor* labels,
                                   size_t label_count, hone_metrics* metrics);

// Owns the results of an inference. Used again, it keeps its memory. It may outlive the session.
typedef struct hone_outputs hone_outputs;

HONE_API hone_status hone_outputs_create(hone_outputs** outputs);
// Null is allowed.
HONE_API void hone_outputs_destroy(hone_outputs* outputs);
// The model's outputs, in its order and types, valid until `outputs` is filled again.
HONE_API hone_status hone_outputs_view(const hone_outputs* outputs, const hone_tensor** tensors,
                                       size_t* count);

HONE_API hone_status hone_infer(hone_session* session, const hone_tensor* inputs,
                                size_t input_count, hone_outputs* outputs);

// For a loss of the caller's own. hone_forward() gives the outputs as training computes them, with
// batch statistics and dropout, and changes nothing. hone_backward() is a training step on the same
// inputs, with the loss's gradients of some outputs in place of labels. It computes the forward
// pass again, to the same effect, so nothing is held between the two.
HONE_API hone_status hone_forward(hone_session* session, const hone_tensor* inputs,
                                  size_t input_count, hone_outputs* outputs);
HONE_API hone_status hone_backward(hone_session* session, const hone_tensor* inputs,
                                   size_t input_count, const hone_tensor* gradients,
                                   size_t gradient_count);

// Runs the frozen layers ahead of all that trains or drops out. Training, evaluation and inference
// take the results, with their names and in any batches, in place of the inputs, and skip those
// layers. They hold until a frozen value is changed or the model is adapted. HONE_UNSUPPORTED where
// there are no such layers, or their results do not have the samples along the first axis.
HONE_API hone_status hone_extract_features(hone_session* session, const hone_tensor* inputs,
                                           size_t input_count, hone_outputs* features);

// While this is set, each call that runs the model, other than hone_infer(), stops after the kernel
// that it is in, changes nothing, and returns HONE_CANCELLED. Setting it waits for nothing, and is
// safe in a signal handler.
HONE_API hone_status hone_set_cancelled(hone_session* session, bool cancelled);

// The rate that the schedule starts from. It holds from the next step on, and costs nothing.
HONE_API hone_status hone_set_learning_rate(hone_session* session, float learning_rate);
HONE_API hone_status hone_get_learning_rate(const hone_session* session, float* learning_rate);

// The steps since training began, those before a loaded checkpoint included.
HONE_API hone_status hone_get_step_count(const hone_session* session, int64_t* steps);

typedef struct hone_progress {
  size_t struct_size;
  int64_t updates;        // fewer than the steps where gradients accumulate
  int64_t pending_steps;  // whose gradients wait for the next update
  float scheduled_rate;   // that it will have
} hone_progress;

HONE_API hone_status hone_get_progress(const hone_session* session, hone_progress* progress);

// ---- Reading and setting values -----------------------------------------------------------------
//
// These take the parameters whose names match `glob`, which may be one name, or null for all. Their
// values are row-major floats, end to end, in the order of hone_get_parameter().

typedef enum hone_value_kind {
  HONE_VALUES_TRAINED = 1,
  HONE_VALUES_FROZEN = 2,
  HONE_VALUES_STATISTICS = 4,
  HONE_VALUES_ALL = 7
} hone_value_kind;

// `kinds` is hone_value_kind values joined by |.
HONE_API hone_status hone_count_values(const hone_session* session, const char* glob,
                                       uint32_t kinds, size_t* count);
HONE_API hone_status hone_get_values(const hone_session* session, const char* glob, uint32_t kinds,
                                     float* values, size_t count);
// The next step and the next inference use them. The optimizer's state stays.
HONE_API hone_status hone_set_values(hone_session* session, const char* glob, uint32_t kinds,
                                     const float* values, size_t count);
// Laid out as HONE_VALUES_TRAINED: the latest step's gradients, with any that it accumulated onto,
// and before clipping. Needs `keep_gradients`.
HONE_API hone_status hone_get_gradients(const hone_session* session, const char* glob,
                                        float* values, size_t count);

typedef enum hone_initializer {
  HONE_INITIALIZER_XAVIER = 0,  // as PyTorch's xavier_uniform_
  HONE_INITIALIZER_KAIMING = 1  // as PyTorch's kaiming_uniform_
} hone_initializer;

// Starts the parameters and running statistics whose names match `glob` afresh; null matches all.
// Filters and matrices are drawn, biases and means are 0, scales and variances are 1, and their
// optimizer state is cleared.
HONE_API hone_status hone_reinitialize(hone_session* session, hone_initializer initializer,
                                       const char* glob, uint64_t seed);

// Fills in the `count` values of one parameter, or returns false, which ends the call. It must not
// use the session.
typedef bool (*hone_fill_function)(void* context, const char* name, const int64_t* shape,
                                   uint32_t rank, float* values, size_t count);

// The same with the caller's function. `values` come filled as for Xavier from that seed, so it may
// leave some as they are.
HONE_API hone_status hone_reinitialize_with(hone_session* session, hone_fill_function fill,
                                            void* context, const char* glob, uint64_t seed);

// ---- Adapting the model -------------------------------------------------------------------------
//
// The first three change the model's structure, and start the optimizer's state afresh. A
// checkpoint holds those changes, and loading it makes them again.

// Gives the last layer on the way to `output` (null for the first) that many classes, with fresh
// values. With `keep_rows`, the classes that it had keep theirs. It trains unless it is frozen.
HONE_API hone_status hone_replace_head(hone_session* session, const char* output, int64_t classes,
                                       bool keep_rows, hone_initializer initializer, uint64_t seed);

// Freezes each matrix and pointwise filter W that `glob` matches (null for all but a new head), and
// trains W + alpha / rank * B A through A and B, where B starts at 0. Of the rest, only a new head
// and what the options name still train. Inference and export use the sum.
HONE_API hone_status hone_add_lora(hone_session* session, const char* glob, int64_t rank,
                                   float alpha, uint64_t seed);

// These two take `batch_count` batches: `inputs` has `input_count` tensors for each in turn.
//
// For a model whose exporter folded batch norm away: measures each convolution's output, and puts
// a batch norm after it that leaves inference as it was.
HONE_API hone_status hone_restore_batch_norm(hone_session* session, const hone_tensor* inputs,
                                             size_t input_count, size_t batch_count);
// Sets the running statistics of every batch norm, frozen or not, to the batches' mean ones.
HONE_API hone_status hone_reestimate_batch_norm(hone_session* session, const hone_tensor* inputs,
                                                size_t input_count, size_t batch_count);

// ---- Saving -------------------------------------------------------------------------------------

// A safetensors file with what trains or differs from the model file, and all that resuming needs.
// An earlier file is replaced only once the new one is whole.
HONE_API hone_status hone_save_checkpoint(hone_session* session, const char* path);
// Refuses a damaged file, one of another model and one of a newer format. The options stay the
// session's own.
HONE_API hone_status hone_load_checkpoint(hone_session* session, const char* path);

// Owns some bytes. It may outlive the session.
typedef struct hone_buffer hone_buffer;

HONE_API hone_status hone_buffer_view(const hone_buffer* buffer, const void** bytes, size_t* size);
// Null is allowed.
HONE_API void hone_buffer_destroy(hone_buffer* buffer);

// The same two on the file's bytes.
HONE_API hone_status hone_save_checkpoint_memory(hone_session* session, hone_buffer** buffer);
HONE_API hone_status hone_load_checkpoint_memory(hone_session* session, const void* bytes,
                                                 size_t size);

typedef void (*hone_report_function)(void* context, const char* name, bool carried);

// Takes from a checkpoint of any model its adaptations, and the tensors whose names and shapes fit.
// The optimizer starts afresh, and the step count stays. Fails if none fits. Then `report`, which
// may be null, is told of each of the checkpoint's parameters.
HONE_API hone_status hone_load_by_name(hone_session* session, const char* path,
                                       hone_report_function report, void* context);
HONE_API hone_status hone_load_by_name_memory(hone_session* session, const void* bytes, size_t size,
                                              hone_report_function report, void* context);

// Text of the caller's own that checkpoints and snapshots carry, such as its place in the data.
HONE_API hone_status hone_set_note(hone_session* session, const char* key, const char* note);
// Null if there is none. Valid until the session's notes change.
HONE_API hone_status hone_get_note(const hone_session* session, const char* key, const char** note);

// What a checkpoint would hold, in memory that the budget does not count.
typedef struct hone_snapshot hone_snapshot;

HONE_API hone_status hone_snapshot_create(hone_session* session, hone_snapshot** snapshot);
// Null is allowed.
HONE_API void hone_snapshot_destroy(hone_snapshot* snapshot);
// Undoes all that was done to the session since its snapshot, which can be used again.
HONE_API hone_status hone_roll_back(hone_session* session, const hone_snapshot* snapshot);

typedef enum hone_export_flag {
  HONE_EXPORT_KEEP_BATCH_NORM = 1  // leaves it unfolded, so that the file can be trained again
} hone_export_flag;

// Writes inference ONNX. `flags` is 0, or hone_export_flag values joined by |. Refuses to overwrite
// the file that the session was opened from.
HONE_API hone_status hone_export(hone_session* session, const char* path, uint32_t flags);

// ---- Describing the model -----------------------------------------------------------------------

typedef struct hone_model_info {
  size_t struct_size;
  size_t input_count;
  size_t output_count;
  size_t parameter_count;
  size_t blocker_count;  // 0 where the model can be trained
  int32_t threads;       // that the session runs on
  bool looks_folded;     // so that hone_restore_batch_norm() may help
} hone_model_info;

HONE_API hone_status hone_get_model_info(const hone_session* session, hone_model_info* info);

enum { HONE_UNKNOWN = -1 };

// An input or output, as the model file and the options declare it.
typedef struct hone_port {
  size_t struct_size;
  const char* name;
  hone_type type;
  int32_t rank;                  // or HONE_UNKNOWN
  int64_t shape[HONE_MAX_RANK];  // HONE_UNKNOWN on an axis that the file leaves free
} hone_port;

HONE_API hone_status hone_get_input(const hone_session* session, size_t index, hone_port* input);
HONE_API hone_status hone_get_output(const hone_session* session, size_t index, hone_port* output);

// One of the model's floating-point constants.
typedef struct hone_parameter {
  size_t struct_size;
  const char* name;
  const char* reason;  // why it trains or does not: "filter", "running statistic"
  bool trains;
  uint32_t rank;
  int64_t shape[HONE_MAX_RANK];
} hone_parameter;

HONE_API hone_status hone_get_parameter(const hone_session* session, size_t index,
                                        hone_parameter* parameter);

// One thing that keeps the model from being trained, such as an unsupported operator.
HONE_API hone_status hone_get_blocker(const hone_session* session, size_t index,
                                      const char** blocker);

typedef struct hone_label_info {
  size_t struct_size;
  int64_t classes;  // class labels lie in [0, classes); 0 where the loss takes real numbers
  uint32_t rank;
  int64_t shape[HONE_MAX_RANK];
  bool ignores_label;  // which is then allowed beside the classes
  int64_t ignored_label;
} hone_label_info;

// The labels that the loss takes on `output` (null for the first) for inputs of these shapes, whose
// data is not read. HONE_LOSS_AUTO counts as cross-entropy here. Runs nothing.
HONE_API hone_status hone_get_label_info(hone_session* session, const hone_tensor* inputs,
                                         size_t input_count, const char* output,
                                         hone_label_info* info);

// ---- Memory -------------------------------------------------------------------------------------

// In bytes.
typedef struct hone_memory {
  size_t struct_size;
  uint64_t total;        // the sum of the rest, and what the memory budget bounds
  uint64_t parameters;   // weights and running statistics, with any copies derived from them
  uint64_t optimizer;    // its state
  uint64_t activations;  // the arena: activations, gradients and scratch
} hone_memory;

// What a training step with these shapes will need, or an inference where there are no labels. The
// tensors' data is not read, and that memory is not allocated. Where the step does not fit the
// budget, `total` is the least budget that would do.
HONE_API hone_status hone_estimate_memory(hone_session* session, const hone_tensor* inputs,
                                          size_t input_count, const hone_tensor* labels,
                                          size_t label_count, hone_memory* memory);

// Frees all that the next call can rebuild, for when the system runs low. Training loses nothing.
HONE_API hone_status hone_release_memory(hone_session* session);

// ---- Profiling ----------------------------------------------------------------------------------

typedef struct hone_profile hone_profile;

// Times each kernel launch over `runs` training steps, or inferences where there are no labels, and
// then undoes the steps, from a copy that the memory budget does not count. Measuring the device's
// peaks adds a fraction of a second.
HONE_API hone_status hone_profile_create(hone_session* session, const hone_tensor* inputs,
                                         size_t input_count, const hone_tensor* labels,
                                         size_t label_count, uint32_t runs, hone_profile** profile);
// Times convolution, batch norm and FC at the sizes of real networks, forward and backward, on the
// options' backend. Each is one launch. `only` is null for all, or "conv", "batch norm", "fc", or a
// part of a layer's name.
HONE_API hone_status hone_profile_kernels(const hone_options* options, const char* only,
                                          uint32_t runs, hone_profile** profile);
// Null is allowed.
HONE_API void hone_profile_destroy(hone_profile* profile);

typedef struct hone_profile_info {
  size_t struct_size;
  size_t launch_count;
  double peak_flops_per_second;
  double peak_bytes_per_second;
  // What one step asks of a GPU. Zero on the other backends.
  int64_t submissions;
  int64_t dispatches;
  int64_t barriers;
  int64_t bytes_up;
  int64_t bytes_down;
} hone_profile_info;

HONE_API hone_status hone_profile_get_info(const hone_profile* profile, hone_profile_info* info);

typedef struct hone_launch {
  size_t struct_size;
  const char* kernel;
  const char* layer;   // the model's operator that it stems from
  const char* shapes;  // for people to read
  double seconds;      // the median over the runs
  double flops;
  double bytes;          // read and written
  double floor_seconds;  // the least time that the peaks allow for those flops and bytes
} hone_launch;

// Launches are in the order in which they run.
HONE_API hone_status hone_profile_get_launch(const hone_profile* profile, size_t index,
                                             hone_launch* launch);

// ---- Verifying ----------------------------------------------------------------------------------

typedef struct hone_verification {
  size_t struct_size;
  bool agrees;
  int64_t compared;  // operations
  // Of the first that differs, or else of the one that came nearest to that.
  double error;  // relative
  char layer[256];
  char primitive[32];
} hone_verification;

// Holds the session's backend to the reference one, on a training step, or an inference where there
// are no labels. It changes nothing, and holds all of the step's values at once, outside the memory
// budget, so use a small batch. A difference is a result, and no failure.
HONE_API hone_status hone_verify(hone_session* session, const hone_tensor* inputs,
                                 size_t input_count, const hone_tensor* labels, size_t label_count,
                                 hone_verification* verification);

// ---- Devices ------------------------------------------------------------------------------------

typedef struct hone_device {
  size_t struct_size;
  hone_backend backend;
  int32_t threads;     // that a session uses by default
  char name[128];      // the processor
  char features[128];  // what the kernels run on: "AVX2", "OpenBLAS", a GPU's limits
} hone_device;

// The CPU, the reference backend, and then the Vulkan devices, the most promising first.
HONE_API hone_status hone_get_device_count(size_t* count);
HONE_API hone_status hone_get_device(size_t index, hone_device* device);

#ifdef __cplusplus
}  // extern "C"
#endif
// NOLINTEND(modernize-*, readability-identifier-naming)

#endif  // HONE_HONE_H_
