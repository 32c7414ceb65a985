#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tl/call.hpp"
#include "tl/description.hpp"
#include "tl/embedding_only.hpp"
#include "tl/op_context.hpp"
#include "tl/op_definition.hpp"
#include "tl/options.hpp"
#include "tl/path.hpp"
#include "tl/prepared_op.hpp"
#include "tl/tensor.hpp"

namespace tl {

namespace core {
class Runtime;
struct Op;
}  // namespace core

/// The value meant by a contiguous tensor that was filled with the first index varying fastest.
Tensor read_as_column_major(const Tensor& filled);

/// Ops by name, and the memory and threads that they run on. Any number of threads may use one.
/// Its tensors stay readable after it is destroyed, but ops on them then fail.
class Registry {
 public:
  /// With no ops.
  explicit Registry(const RegistryOptions& options = {});

  static Registry with_standard_ops(const RegistryOptions& options = {}) {
    Registry registry(options);
    registry.load_plugins(options.standard_plugins.empty() ? path_from_utf8(TL_STANDARD_PLUGINS)
                                                           : options.standard_plugins);
    return registry;
  }

  // ---- Ops ----

  /// Reads the manifests in a folder; a library loads when one of its ops is first used.
  /// A broken manifest stops no other: it is logged, and listed by `problems`.
  void load_plugins(const std::filesystem::path& folder, NameClash clash = NameClash::fail);

  /// Reads a plugin's manifest and library again. Later calls get the new version, and what is
  /// running or on a tape keeps the old. If the new one does not load, this throws.
  void reload(std::string_view plugin);
  /// Takes away a plugin's ops, as `reload` does the old version's.
  void unload(std::string_view plugin);

  /// Adds a CustomOp, BinaryCustomOp or formula. It takes its name from any plugin's
  /// op, which keeps its full name.
  template <class Op>
  void add(std::unique_ptr<Op> op = std::make_unique<Op>()) {
    install(std::move(op), false);
  }

  /// `add`, in place of an op that was added under that name. Tapes keep the old one.
  template <class Op>
  void replace(std::unique_ptr<Op> op = std::make_unique<Op>()) {
    install(std::move(op), true);
  }

  /// By short or full name. Valid as long as the registry.
  const OpDescription& get(std::string_view op) const;
  /// What the op declares beyond its manifest, such as its samples. This loads its plugin.
  OpSchema schema(std::string_view op) const;
  /// The devices and dtypes of its own kernels, and of those that other plugins add.
  std::vector<KernelDescription> kernels(std::string_view op) const;
  bool contains(std::string_view op) const;
  /// Full names, sorted.
  std::vector<std::string> list_ops() const;
  std::size_t size() const { return list_ops().size(); }
  bool empty() const { return size() == 0; }
  std::vector<InstalledPlugin> plugins() const;
  std::vector<std::string> problems() const;

  // ---- Running ----

  Tensor call(std::string_view op, const Operands& inputs, const Attributes& attributes = {}) const;
  /// For an op with any number of outputs.
  Tensors call_all(std::string_view op, const Operands& inputs,
                   const Attributes& attributes = {}) const;

  /// Looks an op up and checks its attributes, once for any number of calls.
  PreparedOp prepare(std::string_view op, const Attributes& attributes = {}) const;

  /// `call`, leaving in `context` what `backward` needs.
  Tensor execute(std::string_view op, const Tensors& inputs, OpContext& context,
                 const Attributes& attributes = {}) const;

  /// One gradient for each input; undefined for an input that cannot have one. If `context` does
  /// not come from executing this op on these inputs with `with_grad`, the op runs again.
  /// `attributes` may be left out if the context is of this call.
  Tensors backward(std::string_view op, const Tensor& upstream, const Tensors& inputs,
                   const OpContext& context = {}, const Attributes& attributes = {}) const;

  // ---- Devices ----

  /// "cpu", "cuda" or "cuda:1". Opens it, or throws to say why it cannot.
  Device device(const std::string& name) const { return detail::find_device(host(), name); }
  /// The names of those that can be used, "cpu" first. This and `devices` load the device plugins.
  std::vector<std::string> available_devices() const;
  /// The unavailable ones too.
  std::vector<DeviceStatus> devices() const;

  /// Waits for the work on every open device, or on one, and throws if any of it failed.
  void synchronize() const;
  void synchronize(const Device& device) const;

  /// For CUDA, a cudaStream_t.
  void* stream(const Device& device) const;
  /// Later work goes to your stream, after all earlier work. Set the old one again before you
  /// destroy yours, and let no other thread use the device during this call.
  void set_stream(const Device& device, void* stream);

  // ---- Tensors ----

  MutableTensor uninitialized(Dims shape, DType dtype, const Device& device = cpu) const {
    return {host(), shape, dtype, device};
  }
  /// A shape, a dtype and a device with no elements, which is all that inference needs.
  Tensor meta(Dims shape, DType dtype, const Device& device = cpu) const;
  Tensor full(Dims shape, Scalar number, DType dtype = DType::float32,
              const Device& device = cpu) const;
  Tensor zeros(Dims shape, DType dtype = DType::float32, const Device& device = cpu) const {
    return full(shape, 0, dtype, device);
  }
  Tensor ones(Dims shape, DType dtype = DType::float32, const Device& device = cpu) const {
    return full(shape, 1, dtype, device);
  }

  /// Copies `values`, in row-major order.
  template <class T>
  Tensor tensor(const std::vector<T>& values, Dims shape) const {
    MutableTensor result = for_values(values.size(), shape, dtype_of<T>);
    std::copy(values.begin(), values.end(), result.mutable_span<T>().begin());
    return result;
  }
  template <class T>
  Tensor tensor(const std::vector<T>& values) const {
    return tensor(values, {static_cast<std::int64_t>(values.size())});
  }
  template <class T>
  Tensor scalar(T value) const {
    return tensor(std::vector<T>{value}, {});
  }

  /// Copies `values`, in which the first index varies fastest.
  template <class T>
  Tensor from_column_major(const std::vector<T>& values, Dims shape) const {
    return read_as_column_major(tensor(values, shape));
  }

  /// `ceil((stop - start) / step)` numbers from `start`, as in NumPy. By default int64 if all three
  /// are integers, and otherwise float32.
  Tensor arange(Scalar start, Scalar stop, Scalar step = 1, std::optional<DType> dtype = {}) const;
  Tensor arange(Scalar start, Scalar stop, DType dtype) const {
    return arange(start, stop, 1, dtype);
  }
  Tensor arange(Scalar stop, std::optional<DType> dtype = {}) const {
    return arange(0, stop, 1, dtype);
  }

  /// Uses the caller's memory, with no copy. It must outlive the tensor, its views and any work
  /// queued on them, as `owner` can ensure, and must not change while an op runs. The default
  /// strides are row-major.
  template <class T>
  Tensor wrap(const T* first, Dims shape, Dims strides = {}, std::shared_ptr<const void> owner = {},
              const Device& device = cpu) const {
    return wrap(first, dtype_of<T>, shape, strides, std::move(owner), device);
  }
  Tensor wrap(const void* first, DType dtype, Dims shape, Dims strides = {},
              std::shared_ptr<const void> owner = {}, const Device& device = cpu) const;

  // ---- Resources ----

  int threads() const;
  InstructionSet instruction_set() const;
  /// Of the freed buffers that are kept for reuse, on all devices together.
  std::size_t cached_bytes() const;
  /// Changes RegistryOptions::cache_bytes, and frees what is over the new limit.
  void set_cache_limit(std::size_t bytes);
  void empty_cache();
  /// What `tl::parallel_for` takes.
  const tl_host* host() const;

 private:
  template <class Op>
  void install(std::unique_ptr<Op> op, bool replacing) {
    if (!op) fail(ErrorKind::argument, "cannot add a null op");
    auto definition = OpAdapter<Op>::define(*op, {});
    std::shared_ptr<void> state(OpAdapter<Op>::make_state(std::move(op), host(), ""),
                                OpAdapter<Op>::destroy_state);
    install(std::move(definition), std::move(state), replacing);
  }
  void install(std::unique_ptr<OpDefinition> definition, std::shared_ptr<void> state,
               bool replacing);
  MutableTensor for_values(std::size_t count, Dims shape, DType dtype) const;
  core::Runtime& runtime() const;
  const core::Op& find_one_output(std::string_view op) const;

  struct Close {
    void operator()(core::Runtime* runtime) const;
  };
  std::unique_ptr<core::Runtime, Close> runtime_;
};

/// Whether it is contiguous, in memory of tl's, and the only way to its elements. Such a tensor can
/// be handed to code that will write to it.
bool is_exclusive(const Tensor& tensor);
/// The `owner` that `wrap` was given for the memory of this tensor or view. Otherwise null.
std::shared_ptr<const void> wrapped_owner(const Tensor& tensor);

}  // namespace tl
