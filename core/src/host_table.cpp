// The functions of tl_host. Each checks what a plugin passed, and lets no exception out.

#include <algorithm>

#include "callback.hpp"
#include "catalog.hpp"
#include "dispatch.hpp"
#include "fusion/backlog.hpp"
#include "primitives.hpp"
#include "recording.hpp"
#include "runtime.hpp"
#include "thread_state.hpp"
#include "transfer.hpp"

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
    settle(shared);
    body(shared);
  });
}

template <class Primitive, class... Handles>
tl_status run_primitive(const char* name, Primitive primitive, tl_tensor* target,
                        Handles... handles) {
  return with_tensor(target, [&](const Tensor& written) {
    const std::array sources{Tensor::share(not_null(handles, "a source"))...};
    std::apply([&](const auto&... source) { primitive(written, source...); }, sources);
    record_barrier(name, no_derivative, sources, std::array{written, owner_of(written)});
  });
}

tl_status allocate_for_plugin(const tl_host* host, tl_device device, tl_dtype dtype,
                              std::int32_t ndim, const std::int64_t* shape, tl_tensor** result) {
  return guard(host, [&] {
    Runtime& runtime = Runtime::of(host);
    tl_tensor*& slot = *not_null(result, "the result");
    slot = allocate(runtime, runtime.devices.at(device), checked_dims(shape, ndim),
                    static_cast<DType>(dtype))
               .release();
  });
}

tl_status view_for_plugin(tl_tensor* base, std::int32_t ndim, const std::int64_t* shape,
                          const std::int64_t* strides, std::int64_t offset, tl_tensor** result) {
  return with_tensor(base, [&](const Tensor& source) {
    tl_tensor*& slot = *not_null(result, "the result");
    Tensor view = make_view(source, checked_dims(shape, ndim), checked_dims(strides, ndim), offset);
    record_barrier("view", no_derivative, {&source, 1}, {&view, 1});
    slot = view.release();
  });
}

tl_status contiguous_for_plugin(tl_tensor* tensor, tl_tensor** result) {
  return with_tensor(tensor, [&](const Tensor& source) {
    tl_tensor*& slot = *not_null(result, "the result");
    slot = contiguous(source).release();
  });
}

tl_status parallel_for_plugin(const tl_host* host, std::int64_t count, std::int64_t grain,
                              tl_task_fn task, void* data) {
  return guard(host, [&] {
    not_null(task, "the task");
    const ThreadState caller = this_thread;
    const auto run = [&](std::int64_t begin, std::int64_t end) {
      // A kernel's tasks are part of it, on whichever thread they run.
      const Setting paused(this_thread.paused, caller.paused);
      const Setting running(this_thread.running, caller.running);
      const Setting plugin(this_thread.plugin, caller.plugin);
      const Setting depth(this_thread.depth, caller.depth);
      call_plugin(task, data, begin, end);
    };
    // A tape or a fusion sees only its own thread, so under one the tasks stay here.
    if ((caller.tape != nullptr || caller.fusing != nullptr) && count > 0) return run(0, count);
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
const Op& find_for_caller(const Runtime& runtime, std::string_view name) try {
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
    if (op.def.output_count != output_count) {
      fail(ErrorKind::arity, "[", op.description.name, "] has ", op.def.output_count,
           " outputs, but was called for ", output_count);
    }
    not_null(outputs, "the list of outputs");
    const auto operands = checked_list(inputs, input_count, "the list of inputs");
    const auto attributes = checked_list(named, named_count, "the list of attributes");
    if (output_count == 1) {
      *outputs = run_for_one(runtime, op, operands, attributes).release();
      return;
    }
    TensorList results = run_forward(runtime, op, operands, attributes);
    std::transform(results.begin(), results.end(), outputs, std::mem_fn(&Tensor::release));
  });
}

Invocation& forward_pass(tl_call* call, const char* service) {
  Invocation* running = static_cast<Call*>(call)->running;
  if (running == nullptr) fail(ErrorKind::plugin, service, " is not for a backward pass");
  return *running;
}

tl_status declare_output(tl_call* call, std::int32_t index, tl_dtype dtype, std::int32_t ndim,
                         const std::int64_t* shape) {
  return guard(call->host, [&] {
    Accelerator* accelerator = forward_pass(call, "declare_output").accelerator;
    if (call->outputs == nullptr) fail(ErrorKind::plugin, "an elementwise op declares no outputs");
    if (index < 0 || index >= call->output_count) fail(ErrorKind::plugin, "has no output ", index);
    Tensor output = allocate(Runtime::of(call->host), accelerator, checked_dims(shape, ndim),
                             static_cast<DType>(dtype));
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
    slot = device_of(Runtime::of(host).devices.find(not_null(name, "the device's name")));
  });
}

/// `otherwise` for the CPU, and for a device that is not open.
template <class Answer, class Question>
Answer ask_device(const tl_host* host, tl_device device, Answer otherwise, Question question) {
  guard(host, [&] {
    if (const Accelerator* open = Runtime::of(host).devices.at(device)) otherwise = question(*open);
  });
  return otherwise;
}

tl_status transfer_for_plugin(tl_tensor* tensor, tl_device device, tl_tensor** result) {
  return with_tensor(tensor, [&](const Tensor& source) {
    tl_tensor*& slot = *not_null(result, "the result");
    slot = transfer(source, Runtime::of(source.host()).devices.at(device)).release();
  });
}

tl_status read_for_plugin(tl_tensor* tensor, void* elements) {
  return with_tensor(tensor, [&](const Tensor& source) {
    const Tensor target =
        wrap(Runtime::of(source.host()), nullptr, elements, source.dtype(), source.shape(), {}, {});
    source.is_on_cpu() ? copy(target, source) : transfer_into(target, source);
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

}  // namespace

tl_host host_table() {
  return {
      .size = sizeof(tl_host),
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
      .fill =
          [](tl_tensor* target, const tl_value* number) {
            return with_tensor(target,
                               [&](const Tensor& t) { fill(t, *not_null(number, "the number")); });
          },
      .copy = [](tl_tensor* target,
                 tl_tensor* source) { return run_primitive("copy", copy, target, source); },
      .sum_to = [](tl_tensor* target,
                   tl_tensor* source) { return run_primitive("sum_to", sum_to, target, source); },
      .parallel_for = parallel_for_plugin,
      .stream =
          [](const tl_host* host, tl_device device) {
            return ask_device<void*>(host, device, nullptr, std::mem_fn(&Accelerator::stream));
          },
      .call = call_for_plugin,
      .declare_output = declare_output,
      .save = save,
      .find_device = find_device,
      .device_name =
          [](const tl_host* host, tl_device device) {
            return ask_device(host, device, cpu.name, [](auto& open) { return open.device.name; });
          },
      .device_state =
          [](const tl_host* host, tl_device device) {
            return ask_device<void*>(host, device, nullptr,
                                     [](auto& open) { return open.state.get(); });
          },
      .transfer = transfer_for_plugin,
      .read = read_for_plugin,
      .synchronize = synchronize_for_plugin,
  };
}

}  // namespace tl::core
