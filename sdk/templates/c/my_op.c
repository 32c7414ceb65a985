/* x |x|. The host broadcasts, follows strides and runs threads; tl/abi.h is the specification. */

#include <tl/abi.h>

static float magnitude(float x) { return x < 0 ? -x : x; }

static tl_status forward(const tl_loop* loop) {
  const float* x = loop->inputs[0];
  float* y = loop->outputs[0];
  for (int64_t i = 0; i < loop->count; ++i) y[i] = x[i] * magnitude(x[i]);
  return TL_OK;
}

static tl_status backward(const tl_loop* loop) {
  const float* x = loop->inputs[0];
  const float* upstream = loop->inputs[1];
  float* gradient = loop->outputs[0];
  for (int64_t i = 0; i < loop->count; ++i) gradient[i] = upstream[i] * 2 * magnitude(x[i]);
  return TL_OK;
}

static const tl_input_def input = {.size = sizeof input, .name = "x"};
static const tl_input_def* const inputs[] = {&input};

static const tl_kernel_def kernel = {
    .size = sizeof kernel,
    .device = "cpu",
    .dtypes = TL_DTYPE_BIT(TL_FLOAT32),
    .forward_loop = forward,
    .backward_loop = backward,
    .loop_output = TL_FLOAT32,
};
static const tl_kernel_def* const kernels[] = {&kernel};

static const tl_op_def op = {
    .size = sizeof op,
    .name = "my_op",
    .summary = "x |x|",
    .form = TL_FORM_ELEMENTWISE,
    .output_count = 1,
    .input_count = 1,
    .inputs = inputs,
    .kernel_count = 1,
    .kernels = kernels,
};
static const tl_op_def* const ops[] = {&op};

const tl_plugin_def* tl_plugin_entry(void) {
  static const tl_plugin_def plugin = {
      .size = sizeof plugin,
      .abi_version = TL_ABI_VERSION,
      .name = "my_op",
      .version = "0.1.0",
      .op_count = 1,
      .ops = ops,
  };
  return &plugin;
}
