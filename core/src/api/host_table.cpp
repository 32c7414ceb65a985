// The functions of tl_host. Each checks what a plugin passed, and lets no exception out.

#include <algorithm>

#include "dispatch/prepared_call.hpp"
#include "dispatch/recording.hpp"
#include "dispatch/transfer.hpp"
#include "engine/builtins.hpp"
#include "tl/registry.hpp"

namespace tl::core {
namespace {

using detail::guard;

constexpr const char* no_derivative =
    "has no derivative outside an op's kernel; use an op, or give one with tl::record";

template <class T>
T* not_null(T* pointer, const char* what) {
  if (pointer == nullptr) fail(ErrorKind::argument, what, " is null");
  return pointer;
}

template <class T>
std::span<T> checked_list(T* list, std::int32_t count, const char* what) {
  if (count < 0) fail(ErrorKind::argument, what, " has a negative length");
  return {count > 0 ? not_null(list, what) : list, static_cast<std::size_t>(count)};
}

Dims checked_dims(const std::int64_t* list, std::int32_t count) {
  return {list, checked_list(list, count, "a shape").size()};
}

tl_status report(const tl_host* /*host*/, tl_status kind, const char* message) {
  set_last_error(message != nullptr ? message : "");
  return kind != TL_OK ? kind : TL_ERROR_PLUGIN;
}

/// Runs a service that finds its registry through a tensor.
template <class Body>
tl_status with_tensor(tl_tensor* tensor, const Body& body) {
  if (tensor == nullptr) return report(nullptr, TL_ERROR_ARGUMENT, "a tensor is null");
  return guard(tensor->host, [&] {
    const Tensor shared = Tensor::share(tensor);
    materialize(shared);
    body(shared);
  });
}

Place place_for(const tl_host* host, tl_device device) {
  return {&Host::of(host), Runtime::of(host).devices.at(device)};
}

tl_status write_from(const char* name, decltype(copy)* builtin, tl_tensor* target,
                     tl_tensor* source) {
  return with_tensor(target, [&](const Tensor& written) {
    const Tensor read = Tensor::share(not_null(source, "a source"));
    builtin(current_executor(), written, read);
    record_barrier(name, no_derivative, {&read, 1}, std::array{written, owner_of(written)});
  });
}

/// Runs a service that makes a tensor from another.
template <class Make>
tl_status derive(tl_tensor* tensor, tl_tensor** result, const Make& make) {
  return with_tensor(tensor, [&](const Tensor& source) {
    not_null(result, "the result");
    *result = make(source).release();
  });
}

tl_status allocate_for_plugin(const tl_host* host, tl_device device, tl_dtype dtype,
                              std::int32_t ndim, const std::int64_t* shape, tl_tensor** result) {
  return guard(host, [&] {
    not_null(result, "the result");
    const Place place = place_for(host, device);
    *result = current_executor().allocate(place, checked_dims(shape, ndim), DType{dtype}).release();
  });
}

tl_status view_for_plugin(tl_tensor* base, std::int32_t ndim, const std::int64_t* shape,
                          const std::int64_t* strides, std::int64_t offset, tl_tensor** result) {
  return derive(base, result, [&](const Tensor& source) {
    Tensor view = make_view(source, checked_dims(shape, ndim), checked_dims(strides, ndim), offset);
    record_barrier("view", no_derivative, {&source, 1}, {&view, 1});
    return view;
  });
}

tl_status contiguous_for_plugin(tl_tensor* tensor, tl_tensor** result) {
  return derive(tensor, result, [](const Tensor& x) { return contiguous(current_executor(), x); });
}

tl_status parallel_for_plugin(const tl_host* host, std::int64_t count, std::int64_t grain,
                              tl_task_fn task, void* data) {
  return guard(host, [&] {
    not_null(task, "the task");
    const ThreadState caller = this_thread;
    const auto run = [&](std::int64_t begin, std::int64_t end) {
      // A kernel's tasks are part of it, on whichever thread they run.
      const ScopedValue no_grad(this_thread.no_grad, caller.no_grad);
      const ScopedValue executor(this_thread.executor, caller.executor);
      const ScopedValue frame(this_thread.frame, caller.frame);
      const ScopedValue running(this_thread.running, caller.running);
      const ScopedValue plugin(this_thread.plugin, caller.plugin);
      call_plugin(task, data, begin, end);
    };
    // A tape or a fusion sees only its own thread, so under one the tasks stay here.
    if ((caller.tape != nullptr || caller.fusion != nullptr) && count > 0) return run(0, count);
    Runtime::of(host).pool.parallel_for(count, std::max<std::int64_t>(grain, 1), run);
  });
}

/// An op that has been unloaded goes on calling the ops of its own version.
const Op* retired_sibling(std::string_view name) {
  const auto* retired =
      this_thread.running != nullptr ? this_thread.running->retired_with.load() : nullptr;
  if (retired == nullptr) return nullptr;
  for (const auto& op : *retired) {
    if (op->description.name == name || op->description.full_name() == name) return op.get();
  }
  return nullptr;
}

/// The caller may be retired during the search, so that is asked afterwards.
const Op& find_for_caller(Runtime& runtime, std::string_view name) try {
  const Op& current = runtime.catalog().find(name);
  const Op* sibling = retired_sibling(name);
  return sibling != nullptr ? *sibling : current;
} catch (const Error&) {
  if (const Op* sibling = retired_sibling(name)) return *sibling;
  throw;
}

tl_status call_for_plugin(const tl_host* host, const char* name, const tl_value* inputs,
                          std::int32_t input_count, const tl_named_value* named,
                          std::int32_t named_count, tl_tensor** outputs,
                          std::int32_t output_count) {
  return guard(host, [&] {
    Runtime& runtime = Runtime::of(host);
    const Op& op = find_for_caller(runtime, not_null(name, "the op's name"));
    if (op.schema.outputs != output_count) {
      fail(ErrorKind::arity, "[", op.description.name, "] has ", op.schema.outputs,
           " outputs, but was called for ", output_count);
    }
    not_null(outputs, "the list of outputs");
    const auto operands = checked_list(inputs, input_count, "the list of inputs");
    const PreparedCall call(runtime, op, checked_list(named, named_count, "the list of attributes"),
                            operands.size());
    Tensor only;  // a list would slow the commonest call down
    Tensors several(output_count > 1 ? output_count : 0);
    const std::span results = several.empty() ? std::span(&only, 1) : several;
    call.forward(operands, results);
    std::transform(results.begin(), results.end(), outputs, std::mem_fn(&Tensor::release));
  });
}

Call& forward_pass(tl_call* call, const char* service) {
  Call* running = static_cast<AbiCall*>(call)->forward_call;
  if (running == nullptr) fail(ErrorKind::plugin, service, " is not for a backward pass");
  return *running;
}

tl_status declare_output(tl_call* call, std::int32_t index, tl_dtype dtype, std::int32_t ndim,
                         const std::int64_t* shape) {
  return guard(call->host, [&] {
    const Place place = forward_pass(call, "declare_output").place;
    if (call->outputs == nullptr) fail(ErrorKind::plugin, "an elementwise op declares no outputs");
    if (index < 0 || index >= call->output_count) fail(ErrorKind::plugin, "has no output ", index);
    Tensor output = make_meta(place, checked_dims(shape, ndim), static_cast<DType>(dtype));
    release(std::exchange(call->outputs[index], output.release()));
  });
}

tl_status save(tl_call* call, const char* name, const tl_value* value) {
  return guard(call->host, [&] {
    forward_pass(call, "save")
        .saved.push_back({not_null(name, "a saved value's name"),
                          Value::from_abi(*not_null(value, "a saved value"))});
  });
}

tl_status find_device(const tl_host* host, const char* name, tl_device* result) {
  return guard(host, [&] {
    tl_device& slot = *not_null(result, "the result");
    slot = Place{nullptr, Runtime::of(host).devices.find(not_null(name, "the device's name"))}
               .device();
  });
}

const char* device_name(const tl_host* host, tl_device device) {
  return Place{nullptr, Runtime::of(host).devices.if_open(device)}.device().name;
}

void* device_state(const tl_host* host, tl_device device) {
  const Accelerator* open = Runtime::of(host).devices.if_open(device);
  return open != nullptr ? open->state.get() : nullptr;
}

void* stream_for_plugin(const tl_host* host, tl_device device) {
  const Accelerator* open = Runtime::of(host).devices.if_open(device);
  return open != nullptr ? current_executor().stream(*open).value_or(open->stream()) : nullptr;
}

tl_status fill_for_plugin(tl_tensor* target, const tl_value* number) {
  return with_tensor(target, [&](const Tensor& filled) {
    fill(current_executor(), filled, *not_null(number, "the number"));
  });
}

tl_status transfer_for_plugin(tl_tensor* tensor, tl_device device, tl_tensor** result) {
  return derive(tensor, result, [&](const Tensor& source) {
    return transfer(current_executor(), source, place_for(source.host(), device));
  });
}

tl_status read_for_plugin(tl_tensor* tensor, void* elements) {
  return with_tensor(tensor, [&](const Tensor& source) {
    const Tensor target =
        wrap(place_of(source).cpu(), elements, source.dtype(), source.shape(), {}, {});
    source.is_on_cpu() ? copy(current_executor(), target, source)
                       : transfer_into(current_executor(), target, source);
  });
}

tl_status synchronize_for_plugin(const tl_host* host, tl_device device) {
  return guard(host, [&] {
    if (const Accelerator* open = Runtime::of(host).devices.at(device)) open->synchronize();
  });
}

void log_for_plugin(const tl_host* host, std::int32_t level, const char* message) {
  const auto known =
      static_cast<LogLevel>(std::clamp<std::int32_t>(level, TL_LOG_DEBUG, TL_LOG_ERROR));
  guard(host, [&] { Runtime::of(host).logger.write(known, not_null(message, "the message")); });
}

tl_host host_table() {
  return {.size = sizeof(tl_host),
          .abi_version = TL_ABI_VERSION,
          .extension = [](const tl_host*, const char*) -> const void* { return nullptr; },
          .fail = report,
          .last_error = [](const tl_host*) { return last_error(); },
          .log = log_for_plugin,
          .retain = retain,
          .release = release,
          .allocate = allocate_for_plugin,
          .view = view_for_plugin,
          .contiguous = contiguous_for_plugin,
          .fill = fill_for_plugin,
          .copy = [](tl_tensor* to, tl_tensor* from) { return write_from("copy", copy, to, from); },
          .sum_to = [](tl_tensor* to, tl_tensor* x) { return write_from("sum_to", sum_to, to, x); },
          .parallel_for = parallel_for_plugin,
          .stream = stream_for_plugin,
          .call = call_for_plugin,
          .declare_output = declare_output,
          .save = save,
          .find_device = find_device,
          .device_name = device_name,
          .device_state = device_state,
          .transfer = transfer_for_plugin,
          .read = read_for_plugin,
          .synchronize = synchronize_for_plugin};
}

}  // namespace
}  // namespace tl::core

tl::Registry::Registry(const RegistryOptions& options)
    : runtime_(new core::Runtime(core::host_table(), options)) {
  intrusive_ptr_add_ref(runtime_.get());
}
