#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "tl/embedding_only.hpp"
#include "tl/tensor.hpp"

namespace tl {

namespace core {
struct TapeData;
}

struct TapeRecord {
  std::string op;
  std::vector<std::uint64_t> inputs;  ///< tensor ids; 0 for an input left out
  std::vector<std::uint64_t> outputs;
};

/// The ops that ran inside one `with_tape`.
class Tape {
 public:
  Tape();
  // Copies share the records. There is no move, so that no tape is ever left invalid.
  Tape(const Tape&) = default;
  Tape& operator=(const Tape&) = default;

  /// The gradient of `output` for each source, an input or an intermediate. It starts from
  /// `upstream`, or from ones. It may be asked any number of times.
  Tensors gradient(const Tensor& output, const Tensors& sources, const Tensor& upstream = {}) const;

  std::size_t operations_count() const;
  std::vector<TapeRecord> records() const;

  /// While one lives, this thread's ops are recorded. `with_tape` is the usual way to make one.
  class Recording : detail::Pinned {
   public:
    /// If every source will be a value that it recorded, other threads need not keep track of what
    /// they compute meanwhile.
    explicit Recording(Tape& tape, bool records_its_sources = false);
    ~Recording();

   private:
    std::shared_ptr<core::TapeData> data_;
    bool was_no_grad_;
    bool needs_lineage_;
  };

 private:
  std::shared_ptr<core::TapeData> data_;
};

/// Records the ops that `body` runs on this thread. Returns `{result, tape}`, or only the tape if
/// `body` returns nothing.
template <class Body>
auto with_tape(Body&& body) {
  Tape tape;
  const Tape::Recording recording(tape);
  if constexpr (std::is_void_v<std::invoke_result_t<Body>>) {
    std::forward<Body>(body)();
    return tape;
  } else {
    return std::pair{std::forward<Body>(body)(), tape};
  }
}

/// While one lives, no open tape records this thread's ops.
class NoGrad : detail::Pinned {
 public:
  NoGrad();
  ~NoGrad();

 private:
  core::TapeData* hidden_;
  bool was_no_grad_;
};

/// Runs `body` unrecorded, so that what it returns is a constant.
template <class Body>
auto no_grad(Body&& body) {
  const NoGrad pause;
  return std::forward<Body>(body)();
}

/// From the upstream gradient and the inputs, one gradient for each input.
using BackwardFunction = std::function<Tensors(const Tensor& upstream, const Tensors& inputs)>;

/// A one-off op: returns `output`'s value, recorded as made from `inputs` with this derivative.
Tensor record(std::string name, const Tensors& inputs, const Tensor& output,
              BackwardFunction backward);

/// The same elements as a value of their own, whose gradient counts only its own uses.
Tensor identity(const Tensor& x);

}  // namespace tl
