#include "tl/registry.hpp"

#include <numeric>

#include "dispatch/prepared_call.hpp"
#include "fusion/lazy_queue.hpp"

namespace tl {

void Registry::Close::operator()(core::Runtime* runtime) const {
  core::LazyQueue::finish_for(*runtime);
  runtime->close();
  intrusive_ptr_release(runtime);
}

core::Runtime& Registry::runtime() const {
  if (!runtime_) fail(ErrorKind::argument, "the registry has been moved from");
  return *runtime_;
}

void Registry::load_plugins(const std::filesystem::path& folder, NameClash clash) {
  runtime().catalog().scan(folder, clash);
}

void Registry::reload(std::string_view plugin) { runtime().catalog().reload(plugin); }
void Registry::unload(std::string_view plugin) { runtime().catalog().unload(plugin); }

void Registry::install(std::unique_ptr<OpDefinition> definition, std::shared_ptr<void> state,
                       bool replacing) {
  auto op = std::make_unique<core::Op>(&definition->abi(), "");
  op->definition = std::move(definition);
  op->state = std::move(state);
  runtime().catalog().add(std::move(op), replacing);
}

const OpDescription& Registry::get(std::string_view op) const {
  return runtime().catalog().describe(op);
}
OpSchema Registry::schema(std::string_view op) const {
  const core::Op& found = runtime().catalog().find(op);
  OpSchema schema = found.schema;
  schema.samples = found.read_samples();
  return schema;
}

std::vector<KernelDescription> Registry::kernels(std::string_view op) const {
  return runtime().catalog().kernels_of(get(op));
}

bool Registry::contains(std::string_view op) const { return runtime().catalog().contains(op); }
std::vector<std::string> Registry::list_ops() const { return runtime().catalog().full_names(); }
std::vector<InstalledPlugin> Registry::plugins() const { return runtime().catalog().plugins(); }
std::vector<std::string> Registry::problems() const { return runtime().catalog().problems(); }

const core::Op& Registry::find_one_output(std::string_view op) const {
  const core::Op& found = runtime().catalog().find(op);
  if (found.schema.outputs == 1) return found;
  fail(ErrorKind::arity, "[", op, "] has ", found.schema.outputs, " outputs; use call_all");
}

Tensor Registry::call(std::string_view op, const Operands& inputs,
                      const Attributes& attributes) const {
  const core::PreparedCall call(runtime(), find_one_output(op), detail::to_abi(attributes),
                                inputs.abi().size());
  Tensor output;
  call.forward(inputs.abi(), {&output, 1});
  return output;
}

Tensors Registry::call_all(std::string_view op, const Operands& inputs,
                           const Attributes& attributes) const {
  const core::PreparedCall call(runtime(), runtime().catalog().find(op), detail::to_abi(attributes),
                                inputs.abi().size());
  Tensors outputs(call.op.schema.outputs);
  call.forward(inputs.abi(), outputs);
  return outputs;
}

std::vector<DeviceStatus> Registry::devices() const { return runtime().devices.survey(); }

std::vector<std::string> Registry::available_devices() const {
  std::vector<std::string> names;
  for (const DeviceStatus& status : devices()) {
    if (status.available) names.push_back(status.name);
  }
  return names;
}

void Registry::synchronize() const {
  runtime().devices.call_each(&tl_device_def::wait);  // all are idle before any reports its error
  runtime().devices.call_each(&tl_device_def::report);
}

void Registry::synchronize(const Device& device) const {
  detail::check(host(), host()->synchronize(host(), device));
}

void* Registry::stream(const Device& device) const {
  const core::Accelerator* accelerator = runtime().devices.at(device);
  return accelerator != nullptr ? accelerator->stream() : nullptr;
}

void Registry::set_stream(const Device& device, void* stream) {
  const core::Accelerator* accelerator = runtime().devices.at(device);
  if (accelerator == nullptr) fail(ErrorKind::device, "cpu has no streams");
  accelerator->set_stream(stream);
}

Tensor Registry::full(Dims shape, Scalar number, DType dtype, const Device& device) const {
  MutableTensor result = uninitialized(shape, dtype, device);
  result.fill(number);
  return result;
}

MutableTensor Registry::for_values(std::size_t count, Dims shape, DType dtype) const {
  if (std::cmp_not_equal(checked_bytes(shape, dtype) / size_of(dtype), count)) {
    fail(ErrorKind::shape, "cannot make shape ", shape, " from ", count, " values");
  }
  return uninitialized(shape, dtype);
}

Tensor Registry::meta(Dims shape, DType dtype, const Device& device) const {
  return core::make_meta({&runtime(), runtime().devices.at(device)}, shape, dtype);
}

Tensor Registry::wrap(const void* first, DType dtype, Dims shape, Dims strides,
                      std::shared_ptr<const void> owner, const Device& device) const {
  return core::wrap({&runtime(), runtime().devices.at(device)}, first, dtype, shape, strides,
                    std::move(owner));
}

int Registry::threads() const { return runtime().pool.threads(); }
InstructionSet Registry::instruction_set() const { return runtime().instruction_set; }

std::size_t Registry::cached_bytes() const {
  std::size_t total = 0;
  runtime().devices.for_each_allocator(
      [&](core::Allocator& each) { total += each.cached_bytes(); });
  return total;
}

void Registry::set_cache_limit(std::size_t bytes) {
  runtime().devices.set_cache_limit(bytes);
  runtime().devices.call_each(&tl_device_def::trim);
}

void Registry::empty_cache() {
  runtime().devices.for_each_allocator(&core::Allocator::empty);
  runtime().devices.call_each(&tl_device_def::trim);
}

const tl_host* Registry::host() const { return &runtime(); }

Tensor read_as_column_major(const Tensor& filled) {
  const Dims shape = filled.shape();
  Shape strides(shape.size());
  std::exclusive_scan(shape.begin(), shape.end(), strides.begin(), std::int64_t{1},
                      std::multiplies<>());
  return core::make_view(filled, shape, strides, 0).contiguous();
}

std::shared_ptr<const void> wrapped_owner(const Tensor& tensor) {
  return core::block(core::owner_of(tensor)).owner;
}

bool is_exclusive(const Tensor& tensor) {
  core::materialize(tensor);
  for (const Tensor* link = &tensor; link->defined(); link = &core::block(*link).base) {
    if (core::is_shared(*link) || core::is_wrapped(*link)) return false;
  }
  return tensor.is_contiguous();
}

}  // namespace tl
