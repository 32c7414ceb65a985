#include "tensor/accelerator.hpp"

#include "base/abi_reading.hpp"

namespace tl::core {
namespace {

void* open_state(const tl_host* host, const tl_device_def& def, std::int32_t index) {
  void* state = nullptr;
  call_plugin(def.open, host, index, &state);
  return state;
}

MemorySource memory_of(const Accelerator* accelerator) {
  const auto obtain = [accelerator](std::size_t bytes) {
    void* handle = nullptr;
    accelerator->call(accelerator->def.allocate, std::uint64_t{bytes}, &handle);
    if (handle == nullptr) fail(ErrorKind::plugin, accelerator->device, " gave a null buffer");
    return handle;
  };
  const auto discard = [accelerator](Buffer buffer) {
    accelerator->def.release(accelerator->state.get(), buffer.data);
  };
  return {obtain, discard, /*smallest_cached=*/1};
}

}  // namespace

Accelerator::Accelerator(const tl_host* host, Provided<tl_device_def> source, std::int32_t index,
                         std::size_t cache_bytes)
    : def(std::move(source)),
      device{{def.type, index}, def.name},
      state(open_state(host, def, index), def.close),
      allocator(memory_of(this), cache_bytes) {}

void Accelerator::require_dtype(DType dtype) const {
  if (const DTypes held(def.dtypes); !held.contains(dtype)) {
    fail(ErrorKind::dtype, def.name, " has no ", dtype, " tensors; cast to one of ", held);
  }
}

void Accelerator::set_stream(void* stream) const {
  if (def.set_stream == nullptr) fail(ErrorKind::device, device, " has no streams");
  call(def.set_stream, stream);
}

tl_device_def read_device(const tl_device_def* source, const char* what) {
  tl_device_def def = read_struct(source, what);
  if (def.dtypes == 0) def.dtypes = dtypes::all.bits;
  const std::string name = read_name(def.name, "a device's name");
  if (name == "cpu" || name == "any" || def.type <= TL_DEVICE_CPU ||
      def.type >= TL_DEVICE_TYPE_LIMIT) {
    fail(ErrorKind::plugin, "device '", name, "' has a reserved name, or a type outside 2 to 63");
  }
  if (!def.count || !def.describe || !def.open || !def.close || !def.allocate || !def.release ||
      !def.transfer || !def.wait || !def.report || !def.copy || !def.sum_to || !def.run ||
      (def.enter && !def.leave)) {
    fail(ErrorKind::plugin, "device '", name, "' lacks one of tl_device_def's functions");
  }
  return def;
}

}  // namespace tl::core
