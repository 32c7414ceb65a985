// Reductions in passes, each of which makes short sequential sums and so keeps the whole nearly
// pairwise. CUB's device-wide reductions take neither an inner extent nor many short rows.

#include "reduce.hpp"
#include "reducers.cuh"
#include "team.cuh"

namespace tl_cuda {
namespace {

/// An array seen as (outer, rows, inner), to be reduced along its rows.
struct Slab {
  std::int64_t outer;
  std::int64_t rows;
  std::int64_t inner;
};

/// About what fills a large card. A smaller job gives each thread less, to have more of them.
constexpr std::int64_t busy_threads = 1 << 18;

/// For inner = 1. A team reduces `part_length` adjacent elements.
template <class Reducer>
struct AlongRows {
  Reducer reducer;
  const typename Reducer::Element* x;
  Sink sink;
  Slab slab;
  std::int64_t parts;
  std::int64_t part_length;
  Team team;

  __device__ void operator()() const {
    const std::int64_t task = team.number();
    const bool has_task = task < slab.outer * parts;
    auto total = reducer.start();
    if (has_task) {
      const std::int64_t begin = task % parts * part_length;
      team.read(
          x + task / parts * slab.rows + begin, minimum(part_length, slab.rows - begin),
          [&](auto element, std::int64_t i) { total = reducer.take(total, element, begin + i); });
    }
    total = team.join(total, [&](auto a, auto b) { return reducer.join(a, b); });
    if (has_task && team.member() == 0) sink.put(task, total);
  }
};

/// Folds the rows onto the first `parts` of them. Neighbouring threads then read neighbouring
/// elements, however short a row is.
template <class Reducer>
struct AcrossRows {
  using Element = typename Reducer::Element;
  static constexpr int width = pack_width<Element> < 4 ? pack_width<Element> : 4;

  Reducer reducer;
  const Element* x;
  Sink sink;
  Slab slab;
  std::int64_t parts;

  __host__ __device__ std::int64_t packs() const {
    return (parts * slab.inner + width - 1) / width;
  }

  __device__ void operator()(std::int64_t thread) const {
    const std::int64_t outer = thread / packs();
    const std::int64_t first = thread % packs() * width;
    const std::int64_t folded = parts * slab.inner;
    const std::int64_t end = slab.rows * slab.inner;
    const Element* from = x + outer * end;
    const int own = lanes_left<width>(first, folded);

    typename Reducer::Total totals[width];
    std::int64_t first_rows[width];
    for (int i = 0; i < width; ++i) {
      totals[i] = reducer.start();
      first_rows[i] = (first + i) / slab.inner;
    }
    const auto take = [&](const Pack<Element, width>& pack, int count, std::int64_t row) {
#pragma unroll
      for (int i = 0; i < width; ++i) {
        if (i < count) totals[i] = reducer.take(totals[i], pack.lanes[i], first_rows[i] + row);
      }
    };

    std::int64_t at = first;
    std::int64_t row = 0;
    if (folded % width == 0 &&
        reinterpret_cast<std::uintptr_t>(from) % sizeof(Pack<Element, width>) == 0) {
      constexpr int in_flight = 4;
      for (; at + (in_flight - 1) * folded + width <= end; at += in_flight * folded) {
        Pack<Element, width> loaded[in_flight];
#pragma unroll
        for (int i = 0; i < in_flight; ++i)
          loaded[i] = Pack<Element, width>::load(from + at + i * folded);
#pragma unroll
        for (int i = 0; i < in_flight; ++i, row += parts) take(loaded[i], width, row);
      }
    }
    for (; at < end; at += folded, row += parts) {
      const int count = minimum(own, lanes_left<width>(at, end));
      take(load_pack<width>(from + at, count), count, row);
    }
#pragma unroll
    for (int i = 0; i < width; ++i) {
      if (i < own) sink.put(outer * folded + first + i, totals[i]);
    }
  }
};

template <class Reducer>
void reduce_slab(const Reducer& reducer, const tl::Tensor& x, const Slab& slab,
                 const Sink& result) {
  using Element = typename Reducer::Element;
  const std::int64_t share = slab.outer * slab.rows * slab.inner / busy_threads;
  const Team team = Team::for_row<Element>(slab.rows);
  const std::int64_t part_length =
      slab.inner == 1 ? team.size * pack_width<Element> *
                            std::clamp<std::int64_t>(share / pack_width<Element>, 8, 32)
                      : std::clamp<std::int64_t>(share / AcrossRows<Reducer>::width, 32, 128);
  const std::int64_t parts = tl::divide_up(slab.rows, part_length);

  const Slab rest{slab.outer, parts, slab.inner};
  constexpr auto total_size = static_cast<std::int64_t>(sizeof(typename Reducer::Total));
  const tl::MutableTensor totals =
      parts == 1 ? tl::MutableTensor()
                 : tl::empty_like(x, {rest.outer, parts, rest.inner, total_size}, tl::DType::uint8);
  const Sink sink = parts == 1 ? result : Sink{writable<void>(totals)};
  if (slab.inner == 1) {
    launch_blocks(
        x, slab.outer * parts * team.size,
        AlongRows<Reducer>{reducer, elements<Element>(x), sink, slab, parts, part_length, team});
  } else {
    const AcrossRows<Reducer> fold{reducer, elements<Element>(x), sink, slab, parts};
    launch_each(x, slab.outer * fold.packs(), fold);
  }
  if (parts > 1) reduce_slab(reducer.next(), totals, rest, result);
}

/// Copies x only if kept axes lie between reduced ones.
std::pair<tl::Tensor, Slab> as_slab(const tl::Tensor& x, const std::vector<bool>& reduced) {
  Slab slab{1, 1, 1};
  bool is_split = false;
  for (std::size_t axis = 0; axis < reduced.size(); ++axis) {
    const std::int64_t extent = x.shape()[axis];
    is_split = is_split || (reduced[axis] && extent > 1 && slab.inner > 1);
    (reduced[axis] ? slab.rows : slab.rows > 1 ? slab.inner : slab.outer) *= extent;
  }
  if (!is_split) return {x, slab};
  // The innermost axis stays so, which lets the copy move whole runs.
  const bool rows_last = reduced.back();
  tl::Shape order = tl::other_axes({}, x.ndim());
  std::stable_partition(order.begin(), order.end(),
                        [&](auto axis) { return reduced[axis] != rows_last; });
  const std::int64_t kept = slab.outer * slab.inner;
  return {tl::permuted_view(x, order).contiguous(),
          rows_last ? Slab{kept, slab.rows, 1} : Slab{1, slab.rows, kept}};
}

/// Each thread has every `parts`-th element of a row.
template <class T>
struct OthersInPart {
  T* others;
  const T* x;
  const T* outside;  // for each part, the upstream gradient times the other parts
  std::int64_t length;
  std::int64_t parts;

  __device__ void operator()(std::int64_t part) const {
    const std::int64_t first = part / parts * length + part % parts;
    const std::int64_t end = (part / parts + 1) * length;
    T product = convert<T>(1);
    std::int64_t at = first;
    for (; at < end; at += parts) {
      others[at] = product;
      product = product * x[at];
    }
    product = convert<T>(1);
    while ((at -= parts) >= first) {
      others[at] = outside[part] * (others[at] * product);
      product = product * x[at];
    }
  }
};

template <class T>
struct PartProducts {
  T* products;
  const T* x;
  std::int64_t length;
  std::int64_t parts;

  __device__ void operator()(std::int64_t part) const {
    const T* row = x + part / parts * length;
    T product = convert<T>(1);
    for (std::int64_t at = part % parts; at < length; at += parts) product = product * row[at];
    products[part] = product;
  }
};

}  // namespace

void reduce_axes(Reduction how, const tl::MutableTensor& target, const tl::Tensor& x,
                 const std::vector<bool>& reduced) {
  const auto arranged = as_slab(x, reduced);
  const Slab& slab = arranged.second;
  const Sink sink{writable<void>(target), true, target.dtype(),
                  static_cast<int>(tl::size_of(target.dtype())),
                  how == Reduction::mean ? static_cast<double>(slab.rows) : 1};
  const auto run = [&](const auto& reducer) { reduce_slab(reducer, arranged.first, slab, sink); };
  if (how == Reduction::max || how == Reduction::min || how == Reduction::argmax) {
    tl::visit<tl::dtypes::ordered>(x.dtype(), [&]<class T> {
      how == Reduction::argmax ? run(FirstMaximum<Stored<T>>{})
                               : run(Extreme<Stored<T>>::of(how == Reduction::max));
    });
  } else {
    tl::visit<wrapping_kinds>(tl::wrapping_dtype(x.dtype()), [&]<class T> {
      how == Reduction::prod ? run(Multiplier<Stored<T>>{})
                             : run(Summer<Stored<T>>{how == Reduction::sum_squares});
    });
  }
}

/// It multiplies what lies before an element by what lies after, since dividing fails at a zero.
tl::Tensor products_of_others(const tl::Tensor& rows, const tl::Tensor& upstream) {
  constexpr std::int64_t part_length = 32;
  const std::int64_t length = rows.shape(1);
  const std::int64_t parts = tl::divide_up(length, part_length);
  const std::int64_t count = rows.shape(0) * parts;
  tl::MutableTensor others = tl::empty_like(rows);
  tl::visit<tl::DType::float64 | tl::DType::complex128>(rows.dtype(), [&]<class Element> {
    using T = Stored<Element>;
    tl::Tensor outside = upstream;
    if (parts > 1) {
      const tl::MutableTensor products = tl::empty_like(rows, {rows.shape(0), parts}, rows.dtype());
      launch_each(rows, count,
                  PartProducts<T>{writable<T>(products), elements<T>(rows), length, parts});
      outside = products_of_others(products, upstream);
    }
    launch_each(rows, count,
                OthersInPart<T>{writable<T>(others), elements<T>(rows), elements<T>(outside),
                                length, parts});
  });
  return others;
}

}  // namespace tl_cuda
