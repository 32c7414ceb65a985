/* Ops that double their input. FAULT names the plugin, and the one fault that is planted in it. */

#include <signal.h>
#include <stddef.h>
#include <tl/abi.h>
#include <unistd.h>

enum fault {
  /* Not faults, since they are declared. */
  sound,
  surrogate,
  impure,
  kinked,
  sampled,
  /* Of the general op. */
  inference,
  error,
  gradient,
  nan_gradient,
  failed_backward,
  strides,
  scalar,
  empty,
  overrun,
  underrun,
  unwritten,
  inputs,
  repeat,
  shared_buffer,
  ranges,
  leak,
  crash,
  quits,
  hang,
  hang_at_exit,
  large_gradient,
  masked_gradient,
  optional,
  forgotten_dtype,
  nan_index,
  short_input,
  unguessable,
  wrong_sample,
  /* Of the elementwise op. */
  tail,
  instruction_set,
  device,
  drift,
  /* Of the library. */
  exports,
  dependency,
  search_path
};
static const enum fault fault = FAULT;

#define QUOTE(name) #name
#define NAME_OF(name) QUOTE(name)

static int has_run = 0;

TL_EXPORT int helper(void) { return 2; }

__attribute__((destructor)) static void at_exit(void) {
  while (fault == hang_at_exit && has_run) usleep(1000);
}

static tl_status infer(tl_call* call) {
  const tl_view* x = &call->inputs[0]->view;
  const int is_fussy =
      fault == unguessable || fault == wrong_sample || fault == sampled || fault == large_gradient;
  if (call->inputs[0]->dtype != TL_FLOAT32)
    return call->host->fail(call->host, TL_ERROR_DTYPE, "x is not float32");
  if (fault == short_input && call->inputs[1]->view.ndim != x->ndim)
    return call->host->fail(call->host, TL_ERROR_RANK, "the ranks differ");
  if (is_fussy && (x->ndim != 1 || x->shape[0] != 2011))
    return call->host->fail(call->host, TL_ERROR_SHAPE, "x must have 2011 elements");
  return call->host->declare_output(call, 0, TL_FLOAT32, x->ndim, x->shape);
}

/* One that ignores strides also ignores the offset, to stay inside the storage. */
static const float* elements(const tl_tensor* tensor) {
  return fault == strides ? tensor->view.data : tl_data(tensor);
}

static tl_status double_range(void* data, int64_t begin, int64_t end) {
  const tl_call* call = data;
  const float* x = elements(call->inputs[0]);
  float* y = tl_data(call->outputs[0]);
  for (int64_t i = begin; i < end; ++i) {
    y[i] = fault == kinked && x[i] < 0.5F ? 0 : 2 * x[fault == ranges ? i - begin : i];
  }
  return TL_OK;
}

static void spoil(tl_call* call, float* x, float* y, int64_t count) {
  static float calls = 0;
  static volatile float scratch = 0;
  if (fault == overrun && count % 4 != 0) y[count] = 0;
  if (fault == underrun) y[-1] = 0;
  if (fault == inputs) x[count - 1] = 0;
  if (fault == repeat || fault == impure) y[0] += ++calls;
  if (fault == leak) call->host->retain(call->inputs[0]);
  if (fault == masked_gradient) y[0] = -__builtin_inff();
  if (fault == optional && call->inputs[1] == NULL) raise(SIGSEGV);
  if (fault == short_input) y[count - 1] += ((const float*)tl_data(call->inputs[1]))[count - 1];
  for (int64_t i = 0; fault == nan_index && i < count; ++i) {
    if (__builtin_isnan(x[i])) raise(SIGSEGV);
  }
  if (fault == hang_at_exit) has_run = 1;
  if (fault == quits) _exit(0);
  if (fault == crash) raise(SIGSEGV);
  while (fault == hang) usleep(1000);
  if (fault == shared_buffer) {
    scratch = y[0];
    usleep(200);
    y[0] = scratch;
  }
}

static tl_status forward(tl_call* call) {
  const tl_host* host = call->host;
  const tl_view* x = &call->inputs[0]->view;
  const int64_t count = tl_numel(call->inputs[0]);
  if ((fault == scalar && x->ndim == 0) || (fault == empty && count == 0)) raise(SIGSEGV);
  if (fault == error && count == 37) return host->fail(host, TL_ERROR_PLUGIN, "it is too odd");
  if (fault == inference && x->ndim == 3) {
    host->release(call->outputs[0]);
    return host->allocate(host, x->device, TL_FLOAT32, 1, &count, call->outputs);
  }
  const int64_t written = fault == unwritten ? count / 2 * 2 : count;
  const tl_status status = host->parallel_for(host, written, 1024, double_range, call);
  if (count > 0) spoil(call, tl_data(call->inputs[0]), tl_data(call->outputs[0]), count);
  return status;
}

static tl_status backward(tl_call* call) {
  const tl_host* host = call->host;
  const tl_view* view = &call->inputs[0]->view;
  if (fault == failed_backward) return host->fail(host, TL_ERROR_SHAPE, "not written yet");
  const tl_status status = host->allocate(host, view->device, TL_FLOAT32, view->ndim, view->shape,
                                          call->input_gradients);
  if (status != TL_OK) return status;
  const float* x = elements(call->inputs[0]);
  const float* upstream = elements(call->output_gradients[0]);
  float* dx = tl_data(call->input_gradients[0]);
  for (int64_t i = 0; i < tl_numel(call->inputs[0]); ++i) {
    float slope = 2;
    if ((fault == gradient || fault == surrogate || fault == large_gradient ||
         fault == masked_gradient) &&
        x[i] < -1)
      slope = 2.1F;
    if (fault == nan_gradient && x[i] < -4) slope = __builtin_nanf("");
    if (fault == kinked && x[i] < 0.5F) slope = 0;
    dx[i] = slope * upstream[i];
  }
  return TL_OK;
}

static tl_status loop(const tl_loop* run) {
  const float* x = run->inputs[0];
  float* y = run->outputs[0];
  float factor = fault == drift ? 2.001F : 2; /* too near its trace for the host to refuse */
#ifdef __AVX2__
  if (fault == instruction_set) factor = 2.01F;
#endif
  for (int64_t i = 0; i < run->count; ++i)
    y[i] = (fault == tail && i >= run->count / 8 * 8 ? 3 : factor) * x[i];
  return TL_OK;
}

static tl_status trace(tl_trace* tracer) {
  const int32_t operands[] = {tracer->inputs[0], tracer->inputs[0]};
  return tracer->apply(tracer, fault == device ? TL_PRIMITIVE_MUL : TL_PRIMITIVE_ADD, operands,
                       tracer->outputs);
}

static const tl_input_def input = {.size = sizeof input, .name = "x"};
static const tl_input_def unused = {
    .size = sizeof unused,
    .name = "bias",
    .flags = (FAULT == optional ? TL_INPUT_OPTIONAL : 0) | TL_INPUT_STOPS_GRADIENT};
static const tl_input_def* const input_list[] = {&input, &unused};

static const int64_t extent = FAULT == wrong_sample ? 12 : 2011;
static const tl_value shape = {.type = TL_VALUE_INTS, .count = 1, .as.integers = &extent};
static const tl_sample_def sample = {.size = sizeof sample, .input_count = 1, .shapes = &shape};
static const tl_sample_def* const samples[] = {&sample};

static const tl_kernel_def whole = {
    .size = sizeof whole,
    .flags = FAULT == strides ? TL_KERNEL_TAKES_STRIDES : 0,
    .device = "cpu",
    .dtypes = TL_DTYPE_BIT(TL_FLOAT32) | (FAULT == forgotten_dtype ? TL_DTYPE_BIT(TL_FLOAT64) : 0),
    .forward = forward,
    .backward = backward};
static const tl_kernel_def* const general_kernels[] = {&whole};
static const tl_op_def general = {
    .size = sizeof general,
    .flags = FAULT == surrogate ? TL_OP_SURROGATE_GRADIENT
             : FAULT == impure  ? TL_OP_IMPURE
                                : 0,
    .name = "general",
    .output_count = 1,
    .input_count = FAULT == optional || FAULT == short_input ? 2 : 1,
    .inputs = input_list,
    .kernel_count = 1,
    .kernels = general_kernels,
    .infer = infer,
    .sample_count = FAULT == sampled || FAULT == wrong_sample || FAULT == large_gradient,
    .samples = samples};

static const tl_kernel_def looped = {.size = sizeof looped,
                                     .device = "cpu",
                                     .dtypes = TL_DTYPE_BIT(TL_FLOAT32),
                                     .forward_loop = loop,
                                     .loop_output = TL_FLOAT32};
static const tl_kernel_def traced = {.size = sizeof traced,
                                     .device = "any",
                                     .dtypes = TL_DTYPE_BIT(TL_FLOAT32),
                                     .forward_trace = trace,
                                     .loop_output = TL_FLOAT32};
static const tl_kernel_def* const elementwise_kernels[] = {&looped, &traced};
static const tl_op_def elementwise = {.size = sizeof elementwise,
                                      .name = "elementwise",
                                      .form = TL_FORM_ELEMENTWISE,
                                      .output_count = 1,
                                      .input_count = 1,
                                      .inputs = input_list,
                                      .kernel_count = FAULT == tail ? 1 : 2,
                                      .kernels = elementwise_kernels};

const tl_plugin_def* tl_plugin_entry(void) {
  static const tl_op_def* const ops[] = {&general, &elementwise};
  static const tl_plugin_def plugin = {.size = sizeof plugin,
                                       .abi_version = TL_ABI_VERSION,
                                       .name = NAME_OF(FAULT),
                                       .version = "1",
                                       .op_count = 2,
                                       .ops = ops};
  return &plugin;
}
