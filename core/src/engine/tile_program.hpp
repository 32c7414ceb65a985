#pragma once

// How loops run on the CPU, alone or fused: tile by tile, so that each loop finds its operands
// gathered, converted and in the L1 cache.

#include <variant>

#include "engine/executor.hpp"
#include "tensor/conversion.hpp"
#include "tensor/strided_elements.hpp"

namespace tl::core {

inline constexpr std::int64_t longest_tile = 2048;

class TileProgram {
  /// Tiles are sized so that the scratch fits in this, and so stays in the L1 cache.
  static constexpr std::int64_t cached_bytes = 24 << 10;
  struct Instruction;

 public:
  /// The outputs in `exported` are handed to the caller of `Worker::run`.
  TileProgram(Executor& executor, const Host& host, Dims shape, std::span<const Launch> launches,
              std::span<const LoopOperand> exported = {});

  /// One thread's scratch.
  class Worker {
   public:
    explicit Worker(const TileProgram& program);

    /// Computes elements `begin` to `end`. Each exported value goes to its buffer, from `offset`.
    void run(std::int64_t begin, std::int64_t end, std::span<std::byte* const> buffers = {},
             std::int64_t offset = 0);

   private:
    /// What a register holds now.
    struct Tile {
      void* data = nullptr;
      std::int64_t phase = 0;  // these two are for a register that repeats
      std::int64_t count = 0;
    };

    void execute(const Instruction& instruction, std::int64_t at, std::int64_t count);
    std::byte* scratch_of(std::size_t index) const {
      return scratch_ + program_.registers_[index].offset * program_.tile_;
    }

    const TileProgram& program_;
    SmallVector<std::byte, cached_bytes + cache_line> memory_;
    std::byte* scratch_;
    SmallVector<Tile, 24> tiles_;
  };

 private:
  /// A tile of one value in one dtype. The first register is the null pointer.
  struct Register {
    const Block* tensor = nullptr;  // the value is a tensor in memory,
    std::uint64_t id = 0;           // or else the output of a loop
    DType dtype{};
    std::int64_t period = 0;  // after which its elements repeat, if that is within a tile
    bool needs_scratch = true;
    std::uint32_t first_use = 0;  // these two count launches
    std::uint32_t last_use = 0;
    std::int64_t offset = 0;  // in the scratch, in bytes for each element of a tile
  };
  using Registers = std::array<std::uint16_t, max_loop_operands>;  // padded with the null one

  /// Points a register at its tile of one of `tensors_`, or gathers that tile.
  struct Load {
    std::size_t tensor;
  };
  /// Scatters a register to one of `tensors_`.
  struct Store {
    std::size_t tensor;
  };
  struct Instruction {
    std::variant<Load, Store, Converter, const Launch*> action;
    Registers reads{};
    Registers writes{};
  };

  std::uint16_t add_register(const Register& added);
  /// The one with that value and dtype, which the current launch then uses. 0 if there is none.
  std::uint16_t use_register(const Register& like);
  /// Loads the latest of `tensors_`.
  std::uint16_t load(Register value);
  std::uint16_t read(const LoopOperand& input);
  void add_launch(const Launch& launch);
  void share_scratch();
  void choose_tile();

  Executor& executor_;
  const Host& host_;
  InstructionSet set_ = host_.instruction_set;
  Dims shape_;
  bool is_fused_;
  TensorList copies_;
  SmallVector<StridedElements, 8> tensors_;
  SmallVector<std::pair<std::byte*, std::int64_t>, 8> streams_;  // a start, and an element size
  SmallVector<Register, 24> registers_{{.needs_scratch = false}};
  SmallVector<Instruction, 16> instructions_;
  SmallVector<std::uint16_t, 4> exported_;
  std::uint32_t launches_added_ = 0;
  std::int64_t scratch_width_ = 0;
  std::int64_t tile_ = 0;
};

}  // namespace tl::core
