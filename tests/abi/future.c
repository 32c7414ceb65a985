/* As from a later SDK: every struct has grown, and it offers extensions that no host knows. With
 * DEMANDING it also requires one. */

#include <stddef.h>
#include <tl/abi.h>

#define GROWN(type)       \
  struct {                \
    type def;             \
    const char* added[2]; \
  }
#define ADDED {"from the", "future"}

static tl_status forward(const tl_loop* loop) {
  if (loop->host->extension(loop->host, "warp/9") != NULL) return TL_ERROR_PLUGIN;
  const double* x = loop->inputs[0];
  double* y = loop->outputs[0];
  for (int64_t i = 0; i < loop->count; ++i) y[i] = x[i] + loop->attributes[0].as.real;
  return TL_OK;
}

static const GROWN(tl_input_def) input = {{.size = sizeof input, .name = "x"}, ADDED};
static const GROWN(tl_attribute_def) years = {
    {.size = sizeof years,
     .name = "years",
     .type = TL_VALUE_FLOAT,
     .default_value = {.type = TL_VALUE_FLOAT, .as.real = 10}},
    ADDED};
static const GROWN(tl_kernel_def) kernel = {{.size = sizeof kernel,
                                             .device = "cpu",
                                             .dtypes = TL_DTYPE_BIT(TL_FLOAT64),
                                             .forward_loop = forward,
                                             .loop_output = TL_FLOAT64},
                                            ADDED};
static const tl_input_def* const inputs[] = {&input.def};
static const tl_attribute_def* const attributes[] = {&years.def};
static const tl_kernel_def* const kernels[] = {&kernel.def};

static const GROWN(tl_op_def) op = {{.size = sizeof op,
                                     .name = "later",
                                     .form = TL_FORM_ELEMENTWISE,
                                     .output_count = 1,
                                     .input_count = 1,
                                     .inputs = inputs,
                                     .attribute_count = 1,
                                     .attributes = attributes,
                                     .kernel_count = 1,
                                     .kernels = kernels},
                                    ADDED};

const tl_plugin_def* tl_plugin_entry(void) {
  static const tl_op_def* const ops[] = {&op.def};
  static const char* const requirements[] = {"warp/9"};
  static const GROWN(tl_plugin_def) plugin = {{.size = sizeof plugin,
                                               .abi_version = TL_ABI_VERSION,
                                               .name = DEMANDING ? "demanding" : "future",
                                               .version = "9",
                                               .op_count = 1,
                                               .ops = ops,
                                               .requirement_count = DEMANDING,
                                               .requirements = requirements},
                                              ADDED};
  return &plugin.def;
}
