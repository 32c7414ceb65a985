#pragma once

// The CPU's fusion: each step's own loop runs on a tile that the next one finds in the L1 cache.

#include <boost/container/static_vector.hpp>
#include <list>
#include <map>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "../conversion.hpp"
#include "../walk.hpp"
#include "step.hpp"

namespace tl::core {

class TileProgram {
 public:
  /// The values in `exported` are copied out for `Worker::run`'s caller.
  TileProgram(const tl_host* host, Dims shape, const Steps& steps, std::span<const Store> stores,
              std::span<const Recipe* const> exported);

  /// One thread's scratch.
  class Worker {
   public:
    explicit Worker(const TileProgram& program);

    /// Computes elements `begin` to `end`. Each exported value goes to its buffer, from `offset`.
    void run(std::int64_t begin, std::int64_t end, std::span<std::byte* const> buffers = {},
             std::int64_t offset = 0);

   private:
    friend TileProgram;
    void prefetch(std::int64_t begin, std::int64_t end) const;

    const TileProgram& program_;
    std::unique_ptr<std::byte[]> memory_;
    std::byte* scratch_;
    std::vector<std::byte*> tiles_;  // for each register
    std::int64_t begin_ = 0;
    std::int64_t at_ = 0;
    std::int64_t count_;
  };

 private:
  /// A tile of one value in one dtype. The first is the null pointer.
  struct Register {
    std::int64_t element_size = 0;
    bool is_constant = false;
    bool repeats = false;  // from one tile to the next, perhaps
    bool needs_scratch = true;
    std::size_t last_use = 0;
    std::int64_t offset = 0;  // in the scratch, in bytes for each element of a tile
  };
  using Registers = boost::container::static_vector<std::size_t, max_loop_operands>;

  struct Instruction {
    std::variant<const Walk*, Converter, const Step*> action;
    Registers reads;
    Registers writes;
  };

  std::size_t add_register(DType dtype, bool is_constant);
  void emit(Instruction instruction);
  std::size_t locate(const Tensor& tensor);
  std::size_t read(const Step::Input& input);
  void add_step(const Step& step, std::span<const Store> stores);
  void share_scratch();
  void execute(const Instruction& instruction, Worker& worker) const;

  const tl_host* host_;
  Dims shape_;
  Tensors sources_;
  std::list<Walk> walks_;
  std::vector<std::pair<std::byte*, std::int64_t>>
      streams_;  // contiguous tensors: start, element size
  std::vector<Register> registers_{{.needs_scratch = false}};
  std::map<std::pair<const void*, DType>, std::size_t> known_;  // by tensor or recipe
  std::vector<Instruction> once_;                               // those that give constants
  std::vector<Instruction> each_tile_;
  std::vector<std::size_t> exported_;
  std::int64_t scratch_width_ = 0;
  std::int64_t tile_ = 0;
};

}  // namespace tl::core
