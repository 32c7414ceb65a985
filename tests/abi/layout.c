/* Where each field lies, and its size, on every 64-bit platform. A line here never changes: built
 * plugins depend on it. This file is compiled as C99 and as C++11. */

#include <stddef.h>
#include <tl/abi.h>

/* C99 has no static_assert, but refuses an array of negative length. */
#define ASSERT(condition) extern char tl_layout_holds[(condition) ? 1 : -1]
#define FIELD(type, field, offset, bytes) \
  ASSERT(offsetof(type, field) == (offset) && sizeof(((type*)0)->field) == (bytes))
#define FROZEN(type, bytes) ASSERT(sizeof(type) == (bytes))

/* NOLINTBEGIN(bugprone-sizeof-expression, readability-redundant-declaration) */
FIELD(tl_device, type, 0, 4);
FIELD(tl_device, index, 4, 4);
FROZEN(tl_device, 8);

FIELD(tl_view, data, 0, 8);
FIELD(tl_view, device, 8, 8);
FIELD(tl_view, ndim, 16, 4);
FIELD(tl_view, element.code, 20, 1);
FIELD(tl_view, element.bits, 21, 1);
FIELD(tl_view, element.lanes, 22, 2);
FIELD(tl_view, shape, 24, 8);
FIELD(tl_view, strides, 32, 8);
FIELD(tl_view, byte_offset, 40, 8);
FIELD(tl_view, storage_bytes, 48, 8);
FROZEN(tl_view, 56);

FIELD(tl_tensor, size, 0, 4);
FIELD(tl_tensor, dtype, 4, 4);
FIELD(tl_tensor, view, 8, 56);
FIELD(tl_tensor, host, 64, 8);
FIELD(tl_tensor, id, 72, 8);

FIELD(tl_value, type, 0, 4);
FIELD(tl_value, count, 4, 4);
FIELD(tl_value, as, 8, 16);
FROZEN(tl_value, 24);

FIELD(tl_named_value, name, 0, 8);
FIELD(tl_named_value, value, 8, 24);
FROZEN(tl_named_value, 32);

FIELD(tl_call, size, 0, 4);
FIELD(tl_call, requires_grad, 4, 4);
FIELD(tl_call, host, 8, 8);
FIELD(tl_call, state, 16, 8);
FIELD(tl_call, input_count, 24, 4);
FIELD(tl_call, output_count, 28, 4);
FIELD(tl_call, inputs, 32, 8);
FIELD(tl_call, attributes, 40, 8);
FIELD(tl_call, outputs, 48, 8);
FIELD(tl_call, output_gradients, 56, 8);
FIELD(tl_call, wanted, 64, 8);
FIELD(tl_call, input_gradients, 72, 8);
FIELD(tl_call, saved, 80, 8);
FIELD(tl_call, saved_count, 88, 8);
FIELD(tl_call, attribute_names, 96, 8);
FIELD(tl_call, attribute_count, 104, 4);

FIELD(tl_loop, size, 0, 4);
FIELD(tl_loop, host, 8, 8);
FIELD(tl_loop, state, 16, 8);
FIELD(tl_loop, attributes, 24, 8);
FIELD(tl_loop, count, 32, 8);
FIELD(tl_loop, inputs, 40, 8);
FIELD(tl_loop, outputs, 48, 8);

FIELD(tl_trace, size, 0, 4);
FIELD(tl_trace, dtype, 4, 4);
FIELD(tl_trace, host, 8, 8);
FIELD(tl_trace, state, 16, 8);
FIELD(tl_trace, attributes, 24, 8);
FIELD(tl_trace, inputs, 32, 8);
FIELD(tl_trace, wanted, 40, 8);
FIELD(tl_trace, outputs, 48, 8);
FIELD(tl_trace, constant, 56, 8);
FIELD(tl_trace, cast, 64, 8);
FIELD(tl_trace, apply, 72, 8);

FIELD(tl_instruction, primitive, 0, 4);
FIELD(tl_instruction, dtype, 4, 4);
FIELD(tl_instruction, operands, 8, 12);
FROZEN(tl_instruction, 20);

FIELD(tl_constant, words, 0, 16);
FROZEN(tl_constant, 16);

FIELD(tl_program, size, 0, 4);
FIELD(tl_program, instruction_count, 4, 4);
FIELD(tl_program, id, 8, 8);
FIELD(tl_program, name, 16, 8);
FIELD(tl_program, instructions, 24, 8);
FIELD(tl_program, constants, 32, 8);
FIELD(tl_program, results, 40, 8);
FIELD(tl_program, constant_count, 48, 4);
FIELD(tl_program, input_count, 52, 4);
FIELD(tl_program, output_count, 56, 4);

FIELD(tl_host, size, 0, 4);
FIELD(tl_host, abi_version, 4, 4);
FIELD(tl_host, extension, 8, 8);
FIELD(tl_host, fail, 16, 8);
FIELD(tl_host, last_error, 24, 8);
FIELD(tl_host, log, 32, 8);
FIELD(tl_host, retain, 40, 8);
FIELD(tl_host, release, 48, 8);
FIELD(tl_host, allocate, 56, 8);
FIELD(tl_host, view, 64, 8);
FIELD(tl_host, contiguous, 72, 8);
FIELD(tl_host, fill, 80, 8);
FIELD(tl_host, copy, 88, 8);
FIELD(tl_host, sum_to, 96, 8);
FIELD(tl_host, parallel_for, 104, 8);
FIELD(tl_host, stream, 112, 8);
FIELD(tl_host, call, 120, 8);
FIELD(tl_host, declare_output, 128, 8);
FIELD(tl_host, save, 136, 8);
FIELD(tl_host, find_device, 144, 8);
FIELD(tl_host, device_name, 152, 8);
FIELD(tl_host, device_state, 160, 8);
FIELD(tl_host, transfer, 168, 8);
FIELD(tl_host, read, 176, 8);
FIELD(tl_host, synchronize, 184, 8);

FIELD(tl_input_def, size, 0, 4);
FIELD(tl_input_def, flags, 4, 4);
FIELD(tl_input_def, name, 8, 8);
FIELD(tl_input_def, dtypes, 16, 8);
FIELD(tl_input_def, default_value, 24, 24);
FIELD(tl_input_def, sample_low, 48, 8);
FIELD(tl_input_def, sample_high, 56, 8);

FIELD(tl_attribute_def, size, 0, 4);
FIELD(tl_attribute_def, flags, 4, 4);
FIELD(tl_attribute_def, name, 8, 8);
FIELD(tl_attribute_def, type, 16, 4);
FIELD(tl_attribute_def, default_value, 24, 24);

FIELD(tl_kernel_def, size, 0, 4);
FIELD(tl_kernel_def, flags, 4, 4);
FIELD(tl_kernel_def, device, 8, 8);
FIELD(tl_kernel_def, dtypes, 16, 8);
FIELD(tl_kernel_def, forward, 24, 8);
FIELD(tl_kernel_def, backward, 32, 8);
FIELD(tl_kernel_def, forward_loop, 40, 8);
FIELD(tl_kernel_def, backward_loop, 48, 8);
FIELD(tl_kernel_def, loop_output, 56, 4);
FIELD(tl_kernel_def, forward_trace, 64, 8);
FIELD(tl_kernel_def, backward_trace, 72, 8);
FIELD(tl_kernel_def, op, 80, 8);

FIELD(tl_sample_def, size, 0, 4);
FIELD(tl_sample_def, input_count, 4, 4);
FIELD(tl_sample_def, attribute_count, 8, 4);
FIELD(tl_sample_def, shapes, 16, 8);
FIELD(tl_sample_def, attributes, 24, 8);

FIELD(tl_op_def, size, 0, 4);
FIELD(tl_op_def, flags, 4, 4);
FIELD(tl_op_def, name, 8, 8);
FIELD(tl_op_def, summary, 16, 8);
FIELD(tl_op_def, form, 24, 4);
FIELD(tl_op_def, output_count, 28, 4);
FIELD(tl_op_def, input_count, 32, 4);
FIELD(tl_op_def, attribute_count, 36, 4);
FIELD(tl_op_def, kernel_count, 40, 4);
FIELD(tl_op_def, inputs, 48, 8);
FIELD(tl_op_def, attributes, 56, 8);
FIELD(tl_op_def, kernels, 64, 8);
FIELD(tl_op_def, compose_dtypes, 72, 8);
FIELD(tl_op_def, create, 80, 8);
FIELD(tl_op_def, destroy, 88, 8);
FIELD(tl_op_def, infer, 96, 8);
FIELD(tl_op_def, compose, 104, 8);
FIELD(tl_op_def, gradient, 112, 8);
FIELD(tl_op_def, sample_count, 120, 4);
FIELD(tl_op_def, samples, 128, 8);
FIELD(tl_op_def, builtin, 136, 4);

FIELD(tl_device_def, size, 0, 4);
FIELD(tl_device_def, type, 4, 4);
FIELD(tl_device_def, name, 8, 8);
FIELD(tl_device_def, driver_files, 16, 8);
FIELD(tl_device_def, count, 24, 8);
FIELD(tl_device_def, describe, 32, 8);
FIELD(tl_device_def, open, 40, 8);
FIELD(tl_device_def, close, 48, 8);
FIELD(tl_device_def, allocate, 56, 8);
FIELD(tl_device_def, release, 64, 8);
FIELD(tl_device_def, transfer, 72, 8);
FIELD(tl_device_def, wait, 80, 8);
FIELD(tl_device_def, report, 88, 8);
FIELD(tl_device_def, copy, 96, 8);
FIELD(tl_device_def, sum_to, 104, 8);
FIELD(tl_device_def, run, 112, 8);
FIELD(tl_device_def, stream, 120, 8);
FIELD(tl_device_def, set_stream, 128, 8);
FIELD(tl_device_def, enter, 136, 8);
FIELD(tl_device_def, leave, 144, 8);
FIELD(tl_device_def, dtypes, 152, 8);
FIELD(tl_device_def, trim, 160, 8);
FIELD(tl_device_def, flags, 168, 4);

FIELD(tl_plugin_def, size, 0, 4);
FIELD(tl_plugin_def, abi_version, 4, 4);
FIELD(tl_plugin_def, name, 8, 8);
FIELD(tl_plugin_def, version, 16, 8);
FIELD(tl_plugin_def, op_count, 24, 4);
FIELD(tl_plugin_def, requirement_count, 28, 4);
FIELD(tl_plugin_def, dependency_count, 32, 4);
FIELD(tl_plugin_def, ops, 40, 8);
FIELD(tl_plugin_def, requirements, 48, 8);
FIELD(tl_plugin_def, dependencies, 56, 8);
FIELD(tl_plugin_def, kernel_count, 64, 4);
FIELD(tl_plugin_def, device_count, 68, 4);
FIELD(tl_plugin_def, kernels, 72, 8);
FIELD(tl_plugin_def, devices, 80, 8);
/* NOLINTEND(bugprone-sizeof-expression, readability-redundant-declaration) */
