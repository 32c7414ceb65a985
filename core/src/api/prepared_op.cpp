#include "tl/prepared_op.hpp"

#include "autodiff/one_op.hpp"
#include "dispatch/recording.hpp"
#include "engine/builtins.hpp"
#include "tl/fuse.hpp"
#include "tl/registry.hpp"
#include "tl/shapes_only.hpp"

namespace tl {
namespace core {
namespace {

/// Undefined where the list has std::nullopt.
TensorList tensors_of(const Operands& list) {
  TensorList tensors;
  for (const tl_value& value : list.abi())
    tensors.push_back(value.type != TL_VALUE_NONE ? Value::from_abi(value).as<Tensor>() : Tensor());
  return tensors;
}

void check_buffers(const Host& host, std::span<const Tensor> buffers,
                   std::span<const Tensor> read) {
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Tensor& buffer = buffers[i];
    if (!buffer.defined()) continue;
    const auto refuse = [i](const char* why) { fail(ErrorKind::argument, "buffer ", i, why); };
    if (buffer.host() != &host || block(buffer).state != State::materialized)
      refuse(" must be a tensor of this registry that has elements");
    if (may_overlap_itself(buffer)) refuse(" overlaps itself");
    const auto overlaps = [&](const Tensor& other) {
      return other.defined() && may_overlap(buffer, other);
    };
    if (std::ranges::any_of(buffers.first(i), overlaps) || std::ranges::any_of(read, overlaps))
      refuse(" overlaps another or an input; an op cannot run in place");
  }
}

/// Checks and copies each result that was not computed in its buffer.
void deliver(TensorList& results, const TensorList& buffers) {
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const auto& [result, buffer] = std::tie(results[i], buffers[i]);
    if (!buffer.defined() || result.handle() == buffer.handle()) continue;
    const auto require = [&](bool holds, ErrorKind kind) {
      if (holds) return;
      fail(kind, "buffer ", i, " is ", buffer.dtype(), " ", buffer.shape(), " on ", buffer.device(),
           ", but its result is ", result.dtype(), " ", result.shape(), " on ", result.device());
    };
    require(place_of(buffer) == place_of(result), ErrorKind::device);
    require(buffer.dtype() == result.dtype(), ErrorKind::dtype);
    require(buffer.shape() == result.shape(), ErrorKind::shape);
    copy(current_executor(), buffer, std::exchange(result, buffer));
  }
}

}  // namespace

struct PreparedOpState {
  using Read = SmallVector<Tensor, 8>;

  /// Runs `pass(results)` on the caller's stream and in its memory, unseen by any tape or fusion.
  /// `read` has what the pass reads beside `inputs`.
  TensorList run(const Operands& inputs, Read read, const TensorList& buffers,
                 const CallOptions& options, const auto& pass) const {
    for (const tl_value& input : inputs.abi()) {
      if (input.type == TL_VALUE_TENSOR) read.insert(read.begin(), block(input).share());
    }
    TensorList results = buffers;
    CallFrame(&call.op).run(call.op.description.name, [&] {
      check_buffers(*registry, buffers, read);
      std::optional<EagerExecutor> guest;
      if (options.stream || options.scratch != nullptr)
        guest.emplace(read.empty() ? Place{registry.get()} : place_of(read[0]), options);
      const ScopedValue executor(this_thread.executor, guest ? &*guest : this_thread.executor);
      const NoFusion at_once;
      const NoGrad unrecorded;
      pass(results);
      deliver(results, buffers);
    });
    // A gradient that reached these results would otherwise stop there silently.
    TensorList written;
    std::ranges::copy_if(results, std::back_inserter(written), &Tensor::defined);
    record_barrier(call.op.description.name.c_str(),
                   "a tape cannot differentiate a prepared call; use Registry::call, or no_grad",
                   read, written);
    return results;
  }

  TensorList forward(const Operands& inputs, const TensorList& buffers, const CallOptions& options,
                     Saved* saved) const {
    if (std::ssize(buffers) != call.op.schema.outputs) {
      fail(ErrorKind::arity, "[", call.op.description.name, "] has ", call.op.schema.outputs,
           " outputs, but got ", buffers.size(), " buffers");
    }
    return run(inputs, {}, buffers, options,
               [&](TensorList& outputs) { forward_one_op(call, inputs.abi(), outputs, saved); });
  }

  TensorList backward(const Operands& given, const Operands& inputs, const Saved& saved,
                      const Wanted& wanted, const TensorList& buffers,
                      const CallOptions& options) const {
    const TensorList upstream = tensors_of(given);
    Read read(saved.outputs.begin(), saved.outputs.end());
    std::ranges::copy_if(upstream, std::back_inserter(read), &Tensor::defined);
    for (const auto& [name, value] : saved.values) {
      if (value.type() == ValueType::tensor) read.push_back(value.as<Tensor>());
    }
    return run(inputs, std::move(read), buffers, options, [&](TensorList& gradients) {
      backward_one_op(call, upstream, inputs.abi(), saved, wanted, gradients);
    });
  }

  boost::intrusive_ptr<Host> registry;
  PreparedCall call;
};

}  // namespace core

PreparedOp Registry::prepare(std::string_view op, const Attributes& attributes) const {
  const core::PreparedCall call(runtime(), runtime().catalog().find(op),
                                detail::to_abi(attributes));
  return PreparedOp(std::make_shared<core::PreparedOpState>(&runtime(), call));
}

const core::PreparedOpState& PreparedOp::state() const {
  state_->registry->require_open();
  return *state_;
}

Tensors PreparedOp::infer(const Operands& inputs) const {
  std::vector<Value> outlines;
  for (const tl_value& input : inputs.abi()) {
    const bool is_tensor = input.type == TL_VALUE_TENSOR;
    outlines.push_back(is_tensor ? core::meta_like(core::block(input).share())
                                 : Value::from_abi(input));
  }
  const NoGrad unrecorded;
  const ShapesOnly inferring;
  Tensors outputs = call(outlines);
  std::ranges::transform(outputs, outputs.begin(), core::meta_like);
  return outputs;
}

void PreparedOp::forward(const Operands& inputs, const Operands& outputs,
                         const CallOptions& options, Saved* saved) const {
  Tensor unused;
  const bool may_skip_binding =
      saved == nullptr && !options.stream && outputs.abi().size() == 1 && !core::is_recording();
  if (may_skip_binding && state().call.forward_unbound(inputs.abi(), outputs.abi().data(), unused))
    return;
  state().forward(inputs, core::tensors_of(outputs), options, saved);
}

Tensors PreparedOp::call(const Operands& inputs, const CallOptions& options, Saved* saved) const {
  const core::TensorList none(state().call.op.schema.outputs);
  const core::TensorList outputs = state().forward(inputs, none, options, saved);
  return {outputs.begin(), outputs.end()};
}

void PreparedOp::backward(const Operands& upstream, const Operands& inputs, const Saved& saved,
                          const Operands& gradients, const CallOptions& options) const {
  core::Wanted wanted;
  for (const tl_value& buffer : gradients.abi()) wanted.push_back(buffer.type != TL_VALUE_NONE);
  state().backward(upstream, inputs, saved, wanted, core::tensors_of(gradients), options);
}

Tensors PreparedOp::gradients(const Operands& upstream, const Operands& inputs, const Saved& saved,
                              const std::vector<bool>& wanted, const CallOptions& options) const {
  const core::TensorList found =
      state().backward(upstream, inputs, saved, core::Wanted(wanted.begin(), wanted.end()),
                       core::TensorList(wanted.size()), options);
  return {found.begin(), found.end()};
}

}  // namespace tl
