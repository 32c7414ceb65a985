#pragma once

// The core's few loops, compiled for each instruction set. They are inlined into functions that may
// use wider vectors, so no such instruction can reach code that is shared.

#include <type_traits>

#include "tl/description.hpp"

// MinGW's stack is not aligned for wide vectors.
#if defined(__x86_64__) && !defined(_WIN32)
#define TL_WIDE_VECTORS 1
#define TL_AVX2 gnu::target("avx2,f16c")
#define TL_AVX512 gnu::target("avx2,f16c,avx512f,avx512bw,avx512dq,avx512vl")
#else
#define TL_WIDE_VECTORS 0
#endif

namespace tl::core {

template <auto Function, class Signature = std::decay_t<decltype(Function)>>
struct Vectorised;

template <auto Function, class Result, class... Arguments>
struct Vectorised<Function, Result (*)(Arguments...)> {
  using Pointer = Result (*)(Arguments...);

#if TL_WIDE_VECTORS
  [[TL_AVX2, gnu::flatten]] static Result avx2(Arguments... given) { return Function(given...); }
  [[TL_AVX512, gnu::flatten]] static Result avx512(Arguments... given) {
    return Function(given...);
  }

  static Pointer on(InstructionSet set) {
    return set == InstructionSet::avx512 ? avx512 : set == InstructionSet::avx2 ? avx2 : Function;
  }
#else
  static Pointer on(InstructionSet /*set*/) { return Function; }
#endif
};

}  // namespace tl::core
