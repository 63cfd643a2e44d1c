// hone's C interface: open an inference model, train it, run it, and write it back.
//
// Errors. A call that can fail returns a status, and hone_last_error() gives the cause. A call that
// fails changes neither the session nor a file. Nothing aborts, throws or prints.
//
// Structs that grow. A struct that starts with `struct_size` may gain fields at its end. Set that
// field to the struct's sizeof, and hone touches no byte beyond it.
//
// Ownership. hone keeps no pointer that it is given. Text that it hands out belongs to the handle
// that it came from, and lasts as long. All text and all paths are UTF-8.
//
// Threads. Separate sessions are independent. Calls on one session take turns, from any thread;
// hone_close() has to be the last.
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
  HONE_OUT_OF_MEMORY = 6,  // also where the memory budget is too small
  HONE_INTERNAL_ERROR = 7  // a fault in hone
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
  HONE_BACKEND_REFERENCE = 1  // plain loops, to check the other backends against
} hone_backend;

typedef enum hone_loss {
  HONE_LOSS_AUTO = 0,  // cross-entropy after a Softmax or for integer labels; otherwise an error
  HONE_LOSS_CROSS_ENTROPY = 1,
  HONE_LOSS_MSE = 2
} hone_loss;

// With PyTorch's formulas and defaults.
typedef enum hone_optimizer {
  HONE_OPTIMIZER_SGD = 0,
  HONE_OPTIMIZER_ADAM = 1,
  HONE_OPTIMIZER_ADAMW = 2
} hone_optimizer;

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

  // Globs over parameter names, with * and ?. A parameter trains if it matches one of `train`, or
  // that list is empty, and matches none of `freeze`.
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
  float accuracy;  // from 0 to 1 for class labels, otherwise NaN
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

// Holds from the next step on, and costs nothing.
HONE_API hone_status hone_set_learning_rate(hone_session* session, float learning_rate);
HONE_API hone_status hone_get_learning_rate(const hone_session* session, float* learning_rate);

// The steps since training began, those before a loaded checkpoint included.
HONE_API hone_status hone_get_step_count(const hone_session* session, int64_t* steps);

typedef enum hone_initializer {
  HONE_INITIALIZER_XAVIER = 0,  // as PyTorch's xavier_uniform_
  HONE_INITIALIZER_KAIMING = 1  // as PyTorch's kaiming_uniform_
} hone_initializer;

// Starts the parameters and running statistics whose names match `glob` afresh; null matches all.
// Filters and matrices are drawn, biases and means are 0, scales and variances are 1, and their
// optimizer state is cleared.
HONE_API hone_status hone_reinitialize(hone_session* session, hone_initializer initializer,
                                       const char* glob, uint64_t seed);

// ---- Saving -------------------------------------------------------------------------------------

// A safetensors file with what has changed, the optimizer's state and the step count. An earlier
// file is replaced only once the new one is whole.
HONE_API hone_status hone_save_checkpoint(hone_session* session, const char* path);
// Refuses a damaged file, and one of another model. The learning rate stays as it is.
HONE_API hone_status hone_load_checkpoint(hone_session* session, const char* path);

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
// Null is allowed.
HONE_API void hone_profile_destroy(hone_profile* profile);

typedef struct hone_profile_info {
  size_t struct_size;
  size_t launch_count;
  double peak_flops_per_second;
  double peak_bytes_per_second;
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

// ---- Devices ------------------------------------------------------------------------------------

typedef struct hone_device {
  size_t struct_size;
  hone_backend backend;
  int32_t threads;     // that a session uses by default
  char name[128];      // the processor
  char features[128];  // what the kernels run on: "AVX2", "NEON", "OpenBLAS"
} hone_device;

HONE_API hone_status hone_get_device_count(size_t* count);
HONE_API hone_status hone_get_device(size_t index, hone_device* device);

#ifdef __cplusplus
}  // extern "C"
#endif
// NOLINTEND(modernize-*, readability-identifier-naming)

#endif  // HONE_HONE_H_
