/* The tl plugin ABI. This header is the specification, and all that a plugin needs.
 *
 * A plugin exports one function, tl_plugin_entry, and links nothing of tl.
 *
 * Growth. A struct that starts with `size` only ever grows at its end; whoever fills it in sets
 * `size` to its sizeof, and a reader takes missing fields as zero. Structs with no `size` are
 * frozen. Enumerations only gain values. A host's optional abilities are extensions, named
 * "name/revision".
 *
 * Errors. A function that returns tl_status fails by returning host->fail(...), or by passing on
 * the status of a host function that failed. No exception or longjmp may cross this boundary.
 *
 * Lifetimes. Descriptions (tl_*_def) live as long as the library. Any other pointer is borrowed
 * until the function returns, unless its comment says otherwise. Text is UTF-8 and ends in a zero.
 *
 * Threads. Every function here may be called from any thread, by several at once.
 */
#ifndef TL_ABI_H
#define TL_ABI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TL_ABI_VERSION 1
#define TL_MAX_RANK 64
#define TL_MAX_LOOP_INPUTS 8

#ifdef _WIN32
#define TL_EXPORT __declspec(dllexport)
#else
#define TL_EXPORT __attribute__((visibility("default")))
#endif

typedef struct tl_host tl_host;

typedef int32_t tl_status;
enum {
  TL_OK = 0,
  TL_ERROR_SHAPE = 1,
  TL_ERROR_RANK = 2,
  TL_ERROR_AXIS = 3,
  TL_ERROR_DTYPE = 4,
  TL_ERROR_ARITY = 5,
  TL_ERROR_ARGUMENT = 6,
  TL_ERROR_DEVICE = 7,
  TL_ERROR_PLUGIN = 8,
  TL_ERROR_GRADIENT = 9,
  TL_ERROR_MEMORY = 10,
  TL_ERROR_VALUE = 11, /* an element that the op cannot take, such as a zero integer divisor */
  TL_ERROR_FILE = 12,
  TL_ERROR_NOT_FOUND = 13
};

enum { TL_LOG_DEBUG = 0, TL_LOG_INFO = 1, TL_LOG_WARNING = 2, TL_LOG_ERROR = 3 };

/* ---- Tensors ---- */

typedef int32_t tl_dtype;
enum {
  TL_BOOL = 0, /* one byte, 0 or 1 */
  TL_INT8 = 1,
  TL_INT16 = 2,
  TL_INT32 = 3,
  TL_INT64 = 4,
  TL_UINT8 = 5,
  TL_UINT16 = 6,
  TL_UINT32 = 7,
  TL_UINT64 = 8,
  TL_FLOAT16 = 9,
  TL_BFLOAT16 = 10,
  TL_FLOAT32 = 11,
  TL_FLOAT64 = 12,
  TL_COMPLEX64 = 13,
  TL_COMPLEX128 = 14
};

/* A set of dtypes: TL_DTYPE_BIT(TL_FLOAT32) | TL_DTYPE_BIT(TL_FLOAT64). */
typedef uint64_t tl_dtype_set;
#define TL_DTYPE_BIT(dtype) (UINT64_C(1) << (dtype))

/* DLPack's DLDevice, with its numbering of types. */
enum { TL_DEVICE_CPU = 1, TL_DEVICE_CUDA = 2, TL_DEVICE_TYPE_LIMIT = 64 };
typedef struct tl_device {
  int32_t type;
  int32_t index;
} tl_device;

/* DLPack's DLTensor, followed by the size of the storage. */
typedef struct tl_view {
  void* data; /* the start of the storage; off the CPU, an opaque handle */
  tl_device device;
  int32_t ndim;
  struct {
    uint8_t code;
    uint8_t bits;
    uint16_t lanes;
  } element;
  const int64_t* shape;
  const int64_t* strides; /* in elements; may be zero or negative; never null */
  uint64_t byte_offset;   /* from `data` to the element whose indices are all zero */
  uint64_t storage_bytes;
} tl_view;

/* Made only by the host, and counted with retain and release. Its elements are written by the
 * code that it was allocated for, before anything else sees it, and never again. */
typedef struct tl_tensor {
  uint32_t size;
  tl_dtype dtype;
  tl_view view;
  const tl_host* host; /* valid as long as the tensor */
  uint64_t id;         /* tensors with one id hold the same value */
} tl_tensor;

/* The first element, on the CPU or on a device whose handles are addresses, as CUDA's are. */
static inline void* tl_data(const tl_tensor* tensor) {
  return (char*)tensor->view.data + tensor->view.byte_offset;
}

static inline int64_t tl_numel(const tl_tensor* tensor) {
  int64_t count = 1;
  for (int32_t axis = 0; axis < tensor->view.ndim; ++axis) count *= tensor->view.shape[axis];
  return count;
}

/* ---- Values: attributes, operands and what an op saves ---- */

enum {
  TL_VALUE_NONE = 0,
  TL_VALUE_BOOL = 1, /* as.integer, 0 or 1 */
  TL_VALUE_INT = 2,
  TL_VALUE_UINT = 3, /* only for numbers above INT64_MAX */
  TL_VALUE_FLOAT = 4,
  TL_VALUE_COMPLEX = 5,
  TL_VALUE_STRING = 6,
  TL_VALUE_INTS = 7,
  TL_VALUE_FLOATS = 8,
  TL_VALUE_TENSOR = 9
};

typedef struct tl_value {
  int32_t type;
  uint32_t count; /* the items of a list, or the bytes of a string before its zero */
  union {
    int64_t integer;
    uint64_t unsigned_integer;
    double real;
    double parts[2]; /* real, imaginary */
    const char* text;
    const int64_t* integers;
    const double* reals;
    tl_tensor* tensor;
  } as;
} tl_value;

typedef struct tl_named_value {
  const char* name;
  tl_value value;
} tl_named_value;

/* ---- What the host hands to an op ---- */

/* One call of an op. Storing a tensor in `outputs` or `input_gradients` gives the host one
 * reference to it, even if the callback then fails. */
typedef struct tl_call {
  uint32_t size;
  uint32_t requires_grad; /* nonzero if a backward pass may follow, so that saving is worthwhile */
  const tl_host* host;
  void* state; /* from tl_op_def.create */
  int32_t input_count;
  int32_t output_count;
  /* Null for an optional input that was left out. In a backward pass, an input marked
   * TL_INPUT_GRADIENT_IGNORES_DATA has a shape and dtype, but null data. */
  tl_tensor* const* inputs;
  /* In declared order and of the declared types, with defaults filled in. */
  const tl_value* attributes;
  /* Forward: those that `infer` declared are allocated and contiguous; the rest are null, and the
   * op stores them. Backward: they have data only under TL_OP_GRADIENT_READS_OUTPUTS. */
  tl_tensor** outputs;

  /* The rest is set only in a backward pass. */
  tl_tensor* const* output_gradients; /* null for an output that is not float or complex */
  const uint8_t* wanted;              /* one for each input */
  tl_tensor** input_gradients;        /* store each wanted one, in its input's shape and dtype */
  const tl_named_value* saved;        /* what the forward pass gave to host->save, in order */
  int64_t saved_count;

  /* In either pass, for a kernel that was built apart from its op. */
  const char* const* attribute_names;
  int32_t attribute_count;
} tl_call;

/* One run of an elementwise op: `count` adjacent elements of each operand.
 * Forward: the op's inputs, and one output.
 * Backward: the op's inputs (null if marked TL_INPUT_GRADIENT_IGNORES_DATA) and then the upstream
 * gradient; one output for each of the op's inputs, null unless that gradient is wanted. */
typedef struct tl_loop {
  uint32_t size;
  const tl_host* host;
  void* state;
  const tl_value* attributes;
  int64_t count;
  const void* const* inputs;
  void* const* outputs;
} tl_loop;

/* ---- Formulas as data ---- */

/* Each means what the standard op of its name does, or else C's function. Operands share a dtype,
 * which the result has too unless it says otherwise. The half types and complex64 are only ever
 * inputs, constants and the ends of casts.
 * I: integers.  R: float32 and float64.  C: complex128.  B: bool. */
enum {
  TL_PRIMITIVE_INPUT = 0,    /* operands[0] numbers the input */
  TL_PRIMITIVE_CONSTANT = 1, /* operands[0] numbers the constant */
  TL_PRIMITIVE_CAST = 2,     /* from any dtype to any other */
  TL_PRIMITIVE_SELECT = 3,   /* a bool, and two of IRCB */
  TL_PRIMITIVE_NOT = 4,      /* B */
  TL_PRIMITIVE_AND = 5,
  TL_PRIMITIVE_OR = 6,
  TL_PRIMITIVE_EQUAL = 7, /* IRC, giving a bool */
  TL_PRIMITIVE_LESS = 8,  /* IR, giving a bool */
  TL_PRIMITIVE_LESS_EQUAL = 9,
  TL_PRIMITIVE_REM = 10, /* IR */
  TL_PRIMITIVE_MAXIMUM = 11,
  TL_PRIMITIVE_MINIMUM = 12,
  TL_PRIMITIVE_FLOOR = 13,
  TL_PRIMITIVE_CEIL = 14,
  TL_PRIMITIVE_TRUNC = 15,
  TL_PRIMITIVE_ROUND = 16,
  TL_PRIMITIVE_ADD = 17, /* IRC */
  TL_PRIMITIVE_SUB = 18,
  TL_PRIMITIVE_MUL = 19,
  TL_PRIMITIVE_DIV = 20,
  TL_PRIMITIVE_POW = 21,
  TL_PRIMITIVE_FMA = 22,
  TL_PRIMITIVE_NEG = 23,
  TL_PRIMITIVE_SIGN = 24,
  TL_PRIMITIVE_ABS = 25,  /* IRC, giving float64 for C */
  TL_PRIMITIVE_SQRT = 26, /* RC */
  TL_PRIMITIVE_EXP = 27,
  TL_PRIMITIVE_EXPM1 = 28,
  TL_PRIMITIVE_LOG = 29,
  TL_PRIMITIVE_LOG1P = 30,
  TL_PRIMITIVE_SIN = 31,
  TL_PRIMITIVE_COS = 32,
  TL_PRIMITIVE_TANH = 33,
  TL_PRIMITIVE_ERF = 34, /* R */
  TL_PRIMITIVE_COPYSIGN = 35,
  TL_PRIMITIVE_MUL_ADD = 36, /* R: a * b + c, rounded once or twice */
  TL_PRIMITIVE_IMAG = 37,    /* C, giving float64 */
  TL_PRIMITIVE_COMPLEX = 38  /* two float64, giving C */
};

/* An elementwise op's account of what its loop does to one element. Values are numbers that the
 * host hands out, and -1 stands for none. `inputs` and `outputs` are as in tl_loop, and in the
 * same dtypes. The host keeps the result for as long as the attributes stay the same. It tries a
 * new one against the CPU's loop on a few elements of its own, and refuses it if they plainly
 * differ. */
typedef struct tl_trace tl_trace;
struct tl_trace {
  uint32_t size;
  tl_dtype dtype; /* the kernel's */
  const tl_host* host;
  void* state;
  const tl_value* attributes;
  const int32_t* inputs;
  const uint8_t* wanted; /* one for each output */
  int32_t* outputs;      /* store each wanted one */

  /* `number` is converted as by `cast`. `operands` holds as many as the primitive takes. */
  tl_status (*constant)(tl_trace* trace, tl_dtype dtype, const tl_value* number, int32_t* result);
  tl_status (*cast)(tl_trace* trace, tl_dtype dtype, int32_t operand, int32_t* result);
  tl_status (*apply)(tl_trace* trace, int32_t primitive, const int32_t* operands, int32_t* result);
};

typedef struct tl_instruction {
  int32_t primitive;
  tl_dtype dtype;      /* of its result */
  int32_t operands[3]; /* earlier instructions, and then -1 */
} tl_instruction;

/* One element of its instruction's dtype, at the start of these bytes. The rest are zero. */
typedef struct tl_constant {
  uint64_t words[2];
} tl_constant;

/* What the host makes of traces, for a device to run. Its types have been checked, and an output
 * depends on every instruction. */
typedef struct tl_program {
  uint32_t size;
  int32_t instruction_count;
  uint64_t id;      /* in one registry, programs with one id differ only in their constants */
  const char* name; /* of the op, or the fused ops, for errors */
  const tl_instruction* instructions;
  const tl_constant* constants;
  const int32_t* results; /* the instruction behind each output */
  int32_t constant_count;
  int32_t input_count;
  int32_t output_count;
} tl_program;

/* ---- The host ---- */

typedef tl_status (*tl_call_fn)(tl_call* call);
typedef tl_status (*tl_trace_fn)(tl_trace* trace);
typedef tl_status (*tl_loop_fn)(const tl_loop* loop);
typedef tl_status (*tl_task_fn)(void* data, int64_t begin, int64_t end);

/* One registry's services. A `tl_tensor**` result is a new reference, which the caller releases. */
struct tl_host {
  uint32_t size;
  uint32_t abi_version;
  /* Null if this host lacks the extension. */
  const void* (*extension)(const tl_host* host, const char* name);

  /* Copies the message for this thread, and returns `kind`. The host adds the op's name. */
  tl_status (*fail)(const tl_host* host, tl_status kind, const char* message);
  /* The message of this thread's last failure, valid until its next call to the host. */
  const char* (*last_error)(const tl_host* host);
  void (*log)(const tl_host* host, int32_t level, const char* message);

  void (*retain)(tl_tensor* tensor);
  void (*release)(tl_tensor* tensor);
  /* Contiguous, and not initialised. Its memory may be that of the caller of the op in progress,
   * so a tensor that an op keeps for later calls is made in `create`. */
  tl_status (*allocate)(const tl_host* host, tl_device device, tl_dtype dtype, int32_t ndim,
                        const int64_t* shape, tl_tensor** result);
  /* Shares `base`'s storage, starting `offset` elements from its first. Bounds are checked. */
  tl_status (*view)(tl_tensor* base, int32_t ndim, const int64_t* shape, const int64_t* strides,
                    int64_t offset, tl_tensor** result);
  /* The same value in row-major order; a copy only if needed. */
  tl_status (*contiguous)(tl_tensor* tensor, tl_tensor** result);

  /* The built-in operations of every device. They have no derivative. A target must be on the
   * device of its sources, and not overlap them.
   * - fill fails if the number does not fit the target's dtype.
   * - copy takes any strides, broadcasts the source, and converts it as `cast` does.
   * - sum_to sums a float or complex source over the axes along which the contiguous target
   *   would broadcast to it. */
  tl_status (*fill)(tl_tensor* target, const tl_value* number);
  tl_status (*copy)(tl_tensor* target, tl_tensor* source);
  tl_status (*sum_to)(tl_tensor* target, tl_tensor* source);

  /* Runs `task` over ranges that cover [0, count) and start at multiples of `grain`, and returns
   * when all have ended. A call from inside a task runs on that task's thread. */
  tl_status (*parallel_for)(const tl_host* host, int64_t count, int64_t grain, tl_task_fn task,
                            void* data);
  /* The stream on which a kernel launches its work: for CUDA, a cudaStream_t. Null for the CPU.
   * It is that of the call in progress on this thread, so ask again in each call. */
  void* (*stream)(const tl_host* host, tl_device device);

  /* Runs an op, best named in full ("binary.add"). An input is a tensor, a plain number, none, or
   * for one that takes int64 indices a list of ints. `named` holds attributes, and inputs given by
   * name. */
  tl_status (*call)(const tl_host* host, const char* op, const tl_value* inputs,
                    int32_t input_count, const tl_named_value* named, int32_t named_count,
                    tl_tensor** outputs, int32_t output_count);
  /* For `infer`, on its own thread. */
  tl_status (*declare_output)(tl_call* call, int32_t index, tl_dtype dtype, int32_t ndim,
                              const int64_t* shape);
  /* For a forward pass, on its own thread. The host copies the value or retains the tensor. */
  tl_status (*save)(tl_call* call, const char* name, const tl_value* value);

  /* Opens "cpu", "cuda" or "cuda:1", or says why it cannot. */
  tl_status (*find_device)(const tl_host* host, const char* name, tl_device* result);
  /* For an open device: its name without the index, which is never freed, and its state from
   * tl_device_def.open, whose type only that plugin knows. */
  const char* (*device_name)(const tl_host* host, tl_device device);
  void* (*device_state)(const tl_host* host, tl_device device);
  /* The same tensor if it is there already, or else a copy, through which gradients flow back. */
  tl_status (*transfer)(tl_tensor* tensor, tl_device device, tl_tensor** result);
  /* Waits for a tensor on any device, and copies its elements out in row-major order. */
  tl_status (*read)(tl_tensor* tensor, void* elements);
  /* Waits for the device's work, and fails if any of that did. */
  tl_status (*synchronize)(const tl_host* host, tl_device device);
};

/* ---- What a plugin describes ---- */

enum {
  TL_INPUT_OPTIONAL = 1 << 0,
  TL_INPUT_VARIADIC = 1 << 1,       /* the last input only: one or more tensors */
  TL_INPUT_NO_GRADIENT = 1 << 2,    /* differentiating through it is an error */
  TL_INPUT_STOPS_GRADIENT = 1 << 3, /* a constant by design, as in `detach` */
  TL_INPUT_GRADIENT_IGNORES_DATA = 1 << 4
};

typedef struct tl_input_def {
  uint32_t size;
  uint32_t flags;
  const char* name;
  /* Zero for the inputs that share the dtype by which a kernel is chosen. Otherwise the dtypes
   * that this input may have: exactly one, in an elementwise op. */
  tl_dtype_set dtypes;
  /* If a number, it stands in for an optional input that is left out, converted as by `cast`. */
  tl_value default_value;
  /* If low is below high, `tl-host check` draws this input's elements from low up to high. */
  double sample_low;
  double sample_high;
} tl_input_def;

enum { TL_ATTRIBUTE_REQUIRED = 1 << 0 };

typedef struct tl_attribute_def {
  uint32_t size;
  uint32_t flags;
  const char* name;
  int32_t type;           /* TL_VALUE_BOOL, _INT, _FLOAT, _STRING, _INTS or _FLOATS */
  tl_value default_value; /* of that type, or none */
} tl_attribute_def;

enum {
  TL_KERNEL_TAKES_STRIDES = 1 << 0 /* otherwise inputs and upstream gradients are contiguous */
};

typedef struct tl_kernel_def {
  uint32_t size;
  uint32_t flags;
  /* "cpu", "cuda", or "any" for a kernel that only calls the host, or that is traced. */
  const char* device;
  /* An elementwise kernel has exactly one. Its float32 loops also serve the half types. */
  tl_dtype_set dtypes;
  tl_call_fn forward; /* general ops */
  tl_call_fn backward;
  tl_loop_fn forward_loop; /* elementwise ops on "cpu" */
  tl_loop_fn backward_loop;
  tl_dtype loop_output;
  tl_trace_fn forward_trace; /* elementwise ops on "any" */
  tl_trace_fn backward_trace;
  /* Only in tl_plugin_def.kernels: the full name of a general op. A call's `state` is that op's. */
  const char* op;
} tl_kernel_def;

/* A call that the op takes, for `tl-host check` to try. */
typedef struct tl_sample_def {
  uint32_t size;
  int32_t input_count;
  int32_t attribute_count;
  const tl_value* shapes; /* TL_VALUE_INTS, one for each input */
  const tl_named_value* attributes;
} tl_sample_def;

enum {
  TL_FORM_GENERAL = 0,     /* kernels over whole tensors */
  TL_FORM_ELEMENTWISE = 1, /* loops; the host broadcasts, follows strides and runs threads */
  TL_FORM_VIEW = 2,        /* `compose` stores views of the inputs */
  TL_FORM_COMPOSITE = 3    /* `compose` calls other ops, and is differentiated through them */
};

enum {
  TL_OP_IMPURE = 1 << 0, /* the host may not run it again to rebuild what it saved */
  TL_OP_GRADIENT_READS_OUTPUTS = 1 << 1,
  TL_OP_SURROGATE_GRADIENT = 1 << 2, /* by design not the true derivative */
  /* A plain number beside a half type reaches an elementwise op's float32 loop as a float32. It is
   * first rounded to the half type if the op has this flag, gives bools, or reads that input in
   * tl_op_def.gradient. The flag suits an op that selects among its inputs. */
  TL_OP_ROUNDS_NUMBERS = 1 << 3
};

/* What a general op of one input and one output may declare itself to be. A host may then do the
 * work itself, inside a fused pass, in place of calling the op's kernel. */
enum {
  TL_BUILTIN_NONE = 0,
  TL_BUILTIN_CAST = 1, /* host->copy of the input to the output, and of the gradient back */
  TL_BUILTIN_SUM = 2,  /* over the axes in its first attribute, or over all if that is none */
  TL_BUILTIN_MEAN = 3  /* the same sum, divided by the number of its terms */
};

typedef struct tl_op_def {
  uint32_t size;
  uint32_t flags;
  const char* name; /* letters, digits and underscores */
  const char* summary;
  int32_t form;
  int32_t output_count;
  int32_t input_count;
  int32_t attribute_count;
  int32_t kernel_count;
  const tl_input_def* const* inputs;
  const tl_attribute_def* const* attributes;
  const tl_kernel_def* const* kernels;
  tl_dtype_set compose_dtypes; /* what a view or composite op takes, having no kernels */

  /* Optional state, one for each registry. `folder` holds the plugin's manifest. */
  tl_status (*create)(const tl_host* host, const char* folder, void** state);
  void (*destroy)(void* state);

  /* General ops: checks the inputs, without reading their data, and declares each output whose
   * shape does not depend on it. If null, every output is like the first input.
   * Elementwise ops: optional, and only checks. */
  tl_call_fn infer;
  tl_call_fn compose;
  /* A backward pass that only calls the host, and so serves every device and any strides.
   * A kernel's own wins. An elementwise op may leave its gradients in the output's shape, and its
   * upstream gradient's data may be null, until a host function has needed the elements. */
  tl_call_fn gradient;
  int32_t sample_count;
  const tl_sample_def* const* samples;
  int32_t builtin;
} tl_op_def;

enum {
  /* Its handles are addresses, so a caller can supply its memory. And all of its functions that
   * queue work or wait for it, but for `allocate`, `release` and `trim`, use host->stream, so a
   * caller can supply the stream. A host gives neither to a device without this flag. */
  TL_DEVICE_TAKES_CALL_OPTIONS = 1 << 0
};

/* A kind of device, of which a machine may have several. Each does its work in the order in which
 * it was given, and may do it after the call has returned. So freed memory can be handed out again
 * at once. Tensors given to these functions are not empty, and are on that device. */
typedef struct tl_device_def {
  uint32_t size;
  int32_t type;     /* above TL_DEVICE_CPU, and below TL_DEVICE_TYPE_LIMIT */
  const char* name; /* letters, digits and underscores */

  /* Optional: paths, separated by ';', of which one exists wherever its driver is installed. They
   * go in the manifest, so that a host can say that there is none without loading the plugin. */
  const char* driver_files;

  /* How many there are. If none, it fails and says why. */
  tl_status (*count)(const tl_host* host, int32_t* result);
  /* A line for people, such as the model and its memory. */
  tl_status (*describe)(const tl_host* host, int32_t index, char* text, uint32_t capacity);
  /* One state for each registry and index. It is closed once the registry and its tensors have
   * gone, so it must hold no tensor itself. */
  tl_status (*open)(const tl_host* host, int32_t index, void** state);
  void (*close)(void* state);

  /* At least one byte. The handle must not be null. The host caches what tensors free. */
  tl_status (*allocate)(void* state, uint64_t bytes, void** handle);
  void (*release)(void* state, void* handle);
  /* Between contiguous tensors of one shape and dtype, of which one is here, and the other on the
   * CPU or on an idle device of this type. The target is the whole of its storage. When it returns,
   * a source elsewhere may change, and a target elsewhere may be read. */
  tl_status (*transfer)(void* state, tl_tensor* target, tl_tensor* source);
  /* Returns once all work has ended. It fails only if the device itself has. */
  tl_status (*wait)(void* state);
  /* After a wait: fails once for an element that a kernel could not take, such as a zero divisor.
   */
  tl_status (*report)(void* state);

  /* As in tl_host, but between tensors of one dtype. The host fills, converts and adds with `run`.
   * `sum_to` gets a contiguous source, which is larger than its target. */
  tl_status (*copy)(void* state, tl_tensor* target, tl_tensor* source);
  tl_status (*sum_to)(void* state, tl_tensor* target, tl_tensor* source);
  /* The outputs have one shape, to which the inputs broadcast. All have any strides. There are at
   * most TL_MAX_LOOP_INPUTS outputs, and one more input than that. */
  tl_status (*run)(void* state, const tl_program* program, tl_tensor* const* inputs,
                   tl_tensor* const* outputs);

  /* The rest is optional. Work on a new stream must wait for what was given to the old one. */
  void* (*stream)(void* state);
  tl_status (*set_stream)(void* state, void* stream);
  /* Around each general kernel, for an API that has a current device on each thread. */
  tl_status (*enter)(void* state, void** previous);
  void (*leave)(void* state, void* previous);
  /* Those that its tensors may have, or zero for all. The host refuses to make any other. */
  tl_dtype_set dtypes;
  /* For a device with a pool of its own: gives the memory that was released back to the driver. */
  tl_status (*trim)(void* state);
  uint32_t flags;
} tl_device_def;

typedef struct tl_plugin_def {
  uint32_t size;
  uint32_t abi_version; /* TL_ABI_VERSION */
  const char* name;     /* letters, digits and underscores */
  const char* version;
  int32_t op_count;
  int32_t requirement_count;
  int32_t dependency_count;
  const tl_op_def* const* ops;
  const char* const* requirements; /* host extensions without which it must not be loaded */
  const char* const* dependencies; /* other plugins whose ops it calls */
  int32_t kernel_count;
  int32_t device_count;
  /* For other plugins' ops, where those have no kernel of their own for the device and dtype. */
  const tl_kernel_def* const* kernels;
  const tl_device_def* const* devices;
} tl_plugin_def;

/* Describes the plugin, and does nothing else. Null if it cannot. */
TL_EXPORT const tl_plugin_def* tl_plugin_entry(void);

#ifdef __cplusplus
}
#endif

#endif
