#include <tl/strided_layout.hpp>
#include <tuple>

#include "arithmetic.cuh"
#include "sort.hpp"
#include "starts.cuh"

namespace tl_cuda {
namespace {

using indexing::Combine;

/// Numbers the runs window by window, and finds each in both tensors.
struct LocateRuns {
  std::uint64_t* places;
  std::uint64_t* sources;
  StartReader starts;
  std::int64_t runs_in_x;
  std::int64_t runs_in_window = 1;
  tl::StridedLayout<1> batch{};
  int rank = 0;
  gpu::Runs::Axis axes[TL_MAX_RANK]{};

  __device__ void operator()(std::int64_t run) const {
    const std::int64_t window = run / runs_in_window;
    std::int64_t rest = run % runs_in_window;
    std::int64_t place = 0;
    std::int64_t source = batch.locate(window)[0];
    bool is_inside = true;
    for (int i = 0; i < rank; rest /= axes[i++].size) {
      const std::int64_t within = rest % axes[i].size;
      const std::int64_t index = starts.start(window, axes[i]) + within;
      is_inside = is_inside && index >= 0 && index < axes[i].extent;
      place += index * axes[i].step;
      source += within * axes[i].dense_step;
    }
    places[run] = is_inside ? place : runs_in_x;
    sources[run] = source;
  }
};

/// The updates that meet one element of x.
struct Meeting {
  std::int64_t in_x;
  const std::uint64_t* sources;
  std::int64_t count;
  std::int64_t column;

  __device__ std::int64_t in_dense(std::int64_t i) const {
    return static_cast<std::int64_t>(sources[i]) + column;
  }
};

/// Of the threads for one element's updates, the first does the work.
template <class Visit>
struct EachMeeting {
  Visit visit;
  const std::uint64_t* places;
  const std::uint64_t* sources;
  std::int64_t runs;
  std::int64_t run_length;
  std::uint64_t outside;

  __device__ void operator()(std::int64_t thread) const {
    const std::int64_t first = thread / run_length;
    const std::uint64_t place = places[first];
    if (place == outside || (first > 0 && places[first - 1] == place)) return;
    // Doubling and then halving the stride finds the end in few steps, near or far.
    const auto meets = [&](std::int64_t run) { return run < runs && places[run] == place; };
    std::int64_t last = first;
    std::int64_t stride = 1;
    for (; meets(last + stride); stride *= 2) last += stride;
    while ((stride /= 2) != 0) last += meets(last + stride) ? stride : 0;
    const std::int64_t column = thread % run_length;
    visit(Meeting{static_cast<std::int64_t>(place) * run_length + column, sources + first,
                  last - first + 1, column});
  }
};

template <class T>
struct Accumulate {
  T* x;
  const T* updates;
  bool multiplies;

  __device__ void operator()(const Meeting& at) const {
    auto total = convert<Wide<T>>(x[at.in_x]);
    for (std::int64_t i = 0; i < at.count; ++i) {
      const auto update = convert<Wide<T>>(updates[at.in_dense(i)]);
      total = multiplies ? total * update : total + update;
    }
    x[at.in_x] = convert<T>(total);
  }
};

template <class T>
struct KeepBest {
  T* x;
  const T* updates;
  bool greatest;

  __device__ void operator()(const Meeting& at) const {
    auto best = convert<Comparable<T>>(x[at.in_x]);
    for (std::int64_t i = 0; i < at.count; ++i) {
      const auto update = convert<Comparable<T>>(updates[at.in_dense(i)]);
      best = greatest ? maximum(best, update) : minimum(best, update);
    }
    x[at.in_x] = convert<T>(best);
  }
};

enum class Move : std::uint8_t { replace, undo_replacing, collect };

template <class U>
struct MoveElements {
  U* x;
  U* dense;
  Move how;

  __device__ void operator()(const Meeting& at) const {
    U& stayed = dense[at.in_dense(at.count - 1)];
    if (how == Move::replace) {
      x[at.in_x] = stayed;
    } else if (how == Move::undo_replacing) {
      stayed = x[at.in_x];
      x[at.in_x] = {};
    } else {
      const U element = x[at.in_x];
      for (std::int64_t i = 0; i < at.count; ++i) dense[at.in_dense(i)] = element;
    }
  }
};

template <class T>
struct MultiplyOthers {
  const T* x;
  const T* factors;
  T* for_x;
  T* others;

  __device__ void operator()(const Meeting& at) const {
    T before = x[at.in_x];
    for (std::int64_t i = 0; i < at.count; ++i) {
      others[at.in_dense(i)] = before;
      before = before * factors[at.in_dense(i)];
    }
    T after = for_x[at.in_x];
    for (std::int64_t i = at.count; i-- > 0;) {
      others[at.in_dense(i)] = others[at.in_dense(i)] * after;
      after = after * factors[at.in_dense(i)];
    }
    for_x[at.in_x] = after;
  }
};

template <std::int64_t Size>
MoveElements<Unit<Size>> mover(Move how, const tl::Tensor& x, const tl::Tensor& dense) {
  return {writable<Unit<Size>>(tl::MutableTensor(x)),
          writable<Unit<Size>>(tl::MutableTensor(dense)), how};
}

}  // namespace

SortedPlacer::SortedPlacer(const tl::Tensors& in, const indexing::Windows& windows, Starts starts) {
  const tl::Tensor& x = in[0];
  if (x.numel() == 0 || tl::element_count(windows.dense_shape()) == 0) return;
  const gpu::Runs cut(x, windows);
  const tl::Tensor numbers = gpu::arrange_starts(in[1], windows);
  LocateRuns locate{nullptr,  nullptr,       {numbers, windows, starts},
                    cut.in_x, cut.in_window, cut.batch};
  for (const gpu::Runs::Axis& axis : cut.axes) locate.axes[locate.rank++] = axis;
  run_length_ = cut.length;

  const std::int64_t runs = cut.count();
  const tl::MutableTensor places = tl::empty_like(x, {runs}, tl::DType::uint64);
  const tl::MutableTensor sources = tl::empty_like(places);
  locate.places = writable<std::uint64_t>(places);
  locate.sources = writable<std::uint64_t>(sources);
  launch_each(x, runs, locate);
  runs_in_x_ = locate.runs_in_x;
  std::tie(places_, sources_) = sort_pairs(places, sources, runs_in_x_);
}

template <class Visit>
void SortedPlacer::for_each_target(const Visit& visit) const {
  if (!places_.defined()) return;
  launch_each(
      places_, places_.numel() * run_length_,
      EachMeeting<Visit>{visit, elements<std::uint64_t>(places_), elements<std::uint64_t>(sources_),
                         places_.numel(), run_length_, static_cast<std::uint64_t>(runs_in_x_)});
}

void SortedPlacer::combine(Combine how, const tl::MutableTensor& x,
                           const tl::Tensor& updates) const {
  if (how == Combine::replace) {
    tl::visit_size(tl::size_of(x.dtype()), [&]<std::int64_t Size> {
      for_each_target(mover<Size>(Move::replace, x, updates));
    });
  } else if (how == Combine::min || how == Combine::max || x.dtype() == tl::DType::boolean) {
    const bool greatest = how == Combine::max || how == Combine::add;  // for bools, "or"
    tl::visit<tl::dtypes::ordered>(x.dtype(), [&]<class Element> {
      using T = Stored<Element>;
      for_each_target(KeepBest<T>{writable<T>(x), elements<T>(updates), greatest});
    });
  } else {
    tl::visit<wrapping_kinds>(tl::wrapping_dtype(x.dtype()), [&]<class Element> {
      using T = Stored<Element>;
      for_each_target(Accumulate<T>{writable<T>(x), elements<T>(updates), how == Combine::mul});
    });
  }
}

tl::Tensor SortedPlacer::collect(const tl::Tensor& x, tl::Dims dense_shape) const {
  tl::MutableTensor dense = tl::empty_like(x, dense_shape, x.dtype());
  dense.fill(0);
  tl::visit_size(tl::size_of(x.dtype()),
                 [&]<std::int64_t Size> { for_each_target(mover<Size>(Move::collect, x, dense)); });
  return dense;
}

void SortedPlacer::undo_replacing(const tl::MutableTensor& for_x,
                                  const tl::MutableTensor& for_updates) const {
  tl::visit_size(tl::size_of(for_x.dtype()), [&]<std::int64_t Size> {
    for_each_target(mover<Size>(Move::undo_replacing, for_x, for_updates));
  });
}

void SortedPlacer::multiply_others(const tl::MutableTensor& running, const tl::Tensor& updates,
                                   const tl::MutableTensor& for_x,
                                   const tl::MutableTensor& for_updates) const {
  tl::visit<tl::DType::float64 | tl::DType::complex128>(updates.dtype(), [&]<class Element> {
    using T = Stored<Element>;
    for_each_target(MultiplyOthers<T>{elements<T>(running), elements<T>(updates),
                                      writable<T>(for_x), writable<T>(for_updates)});
  });
}

}  // namespace tl_cuda
