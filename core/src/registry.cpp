#include "tl/registry.hpp"

#include "catalog.hpp"
#include "dispatch.hpp"
#include "fusion/backlog.hpp"
#include "runtime.hpp"

namespace tl {

Registry::Registry(const RegistryOptions& options) : runtime_(new core::Runtime(options)) {
  intrusive_ptr_add_ref(runtime_.get());
}

void Registry::Close::operator()(core::Runtime* runtime) const {
  core::Backlog::finish_for(*runtime);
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
  return schema_of(runtime().catalog().find(op));
}

std::vector<KernelDescription> Registry::kernels(std::string_view op) const {
  return runtime().catalog().kernels_of(get(op));
}

bool Registry::contains(std::string_view op) const { return runtime().catalog().contains(op); }
std::vector<std::string> Registry::list_ops() const { return runtime().catalog().full_names(); }
std::vector<InstalledPlugin> Registry::plugins() const { return runtime().catalog().plugins(); }
std::vector<std::string> Registry::problems() const { return runtime().catalog().problems(); }

Tensor Registry::call(std::string_view op, const Operands& inputs,
                      const Attributes& attributes) const {
  const core::Op& found = runtime().catalog().find(op);
  if (found.def.output_count != 1) {
    fail(ErrorKind::arity, "[", op, "] has ", found.def.output_count, " outputs; use call_all");
  }
  return core::run_for_one(runtime(), found, inputs.abi(), detail::to_abi(attributes));
}

Tensors Registry::call_all(std::string_view op, const Operands& inputs,
                           const Attributes& attributes) const {
  const core::Op& found = runtime().catalog().find(op);
  const auto named = detail::to_abi(attributes);
  if (found.def.output_count == 1) {
    Tensors only;  // a list in braces would copy it
    only.push_back(core::run_for_one(runtime(), found, inputs.abi(), named));
    return only;
  }
  const core::TensorList outputs = core::run_forward(runtime(), found, inputs.abi(), named);
  return {outputs.begin(), outputs.end()};
}

std::vector<DeviceStatus> Registry::devices() const { return runtime().devices.survey(); }

std::vector<std::string> Registry::available_devices() const {
  std::vector<std::string> names;
  for (const DeviceStatus& status : devices()) {
    if (status.available) names.push_back(status.name);
  }
  return names;
}

void Registry::synchronize() const { runtime().devices.synchronize(); }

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
  if (std::cmp_not_equal(core::checked_bytes(shape, dtype) / size_of(dtype), count)) {
    fail(ErrorKind::shape, "cannot make shape ", shape, " from ", count, " values");
  }
  return uninitialized(shape, dtype);
}

Tensor Registry::reorder_columns(const Tensor& column_major) {
  return core::from_column_major(column_major);
}

Tensor Registry::wrap(const void* first, DType dtype, Dims shape, Dims strides,
                      std::shared_ptr<const void> owner, const Device& device) const {
  return core::wrap(runtime(), runtime().devices.at(device), first, dtype, shape, strides,
                    std::move(owner));
}

int Registry::threads() const { return runtime().pool.threads(); }
InstructionSet Registry::instruction_set() const { return runtime().catalog().instruction_set(); }

std::size_t Registry::cached_bytes() const {
  std::size_t total = 0;
  runtime().devices.for_each_allocator(
      [&](core::Allocator& each) { total += each.cached_bytes(); });
  return total;
}

void Registry::set_cache_limit(std::size_t bytes) {
  runtime().devices.set_cache_limit(bytes);
  runtime().devices.trim();
}

void Registry::empty_cache() {
  runtime().devices.for_each_allocator(&core::Allocator::empty);
  runtime().devices.trim();
}

const tl_host* Registry::host() const { return &runtime(); }

}  // namespace tl
