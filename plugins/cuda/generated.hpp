#pragma once

#include <cuda_runtime_api.h>
#include <tl/abi.h>

#include <span>
#include <string>
#include <utility>

#include "../gpu/append_only_map.hpp"
#include "faults.hpp"
#include "source.hpp"

namespace tl_cuda {

/// Runs programs on one card, with a kernel for each kind of layout that they meet.
class GeneratedKernels {
 public:
  using Handles = std::span<tl_tensor* const>;

  GeneratedKernels(const tl_host* host, int architecture)
      : host_(host), architecture_(architecture) {}

  void launch(const tl_program& program, Handles inputs, Handles outputs, cudaStream_t stream,
              Faults& faults);

 private:
  struct Entry {
    cudaKernel_t kernel;
    std::string op;
    bool can_fault;
  };

  const Entry& find(const tl_program& program, const Variant& variant);

  const tl_host* host_;
  int architecture_;
  gpu::AppendOnlyMap<std::pair<std::uint64_t, Variant>, Entry, 1024> entries_;
};

}  // namespace tl_cuda
