#include "samples.hpp"

#include <map>

namespace test {
namespace {

using Table = std::map<std::string, std::vector<Sample>>;
using tl::Shape;

Table products(std::int64_t m, std::int64_t n) {
  Table table{
      {"matmul",
       {{{{m, n}, {n, 5}}}, {{{2, 1, m, n}, {2, n, 2}}}, {{{n}, {n, m}}}, {{{2, m, n}, {n}}}}},
      {"bmm", {{{{2, m, n}, {2, n, 3}}}}}};
  for (const int conjugated : {0, 1, 2, 3}) {
    table["dot_general"].push_back({{{n, 2, m}, {3, n, 2}},
                                    {{"lhs_contracting", 0},
                                     {"rhs_contracting", 1},
                                     {"lhs_batch", 1},
                                     {"rhs_batch", -1},
                                     {"conj_lhs", conjugated % 2},
                                     {"conj_rhs", conjugated / 2}}});
  }
  return table;
}

Table rearrangements(std::int64_t m, std::int64_t n) {
  return {
      {"reshape", {{{{m, n}}, {{"shape", {n, m}}}}}},
      {"transpose", {{{{m, n}}}, {{{2, m, n}}, {{"perm", {1, 2, 0}}}}}},
      {"squeeze", {{{{m, 1, n}}}}},
      {"slice", {{{{m, n}}, {{"starts", {1, 0}}, {"limits", {m, n}}, {"strides", {1, 2}}}}}},
      {"broadcast_in_dim", {{{{m, 1, n}}, {{"shape", {n, 2, 2, m}}, {"dims", {3, 1, 0}}}}}},
      {"concatenate", {{{{m, n}, {m, 1}, {m, n}}, {{"axis", 1}}}}},
      {"stack", {{{{m, n}, {m, n}}, {{"axis", -1}}}}},
      {"pad", {{{{m, n}, {}}, {{"low", {-1, 2}}, {"high", {1, -1}}, {"interior", {0, 1}}}}}},
      {"embed_diag", {{{{m, n}}, {{"axis_a", 1}, {"axis_b", 0}}}}},
  };
}

Table indexed(DType dtype, std::int64_t m, std::int64_t n) {
  const int rows = static_cast<int>(m);
  Table table{
      {"take", {{{{m, n}, {m, 2}}, {}, {-rows, rows}}, {{{n, m}, {m}}, {{"axis", 1}}, {0, rows}}}},
      {"gather",
       {{{{m, n}, {m, 1}},
         {{"offset_dims", {0, 2}},
          {"collapsed_slice_dims", Shape{}},
          {"start_index_map", 0},
          {"slice_sizes", {2, n}}},
         {-2, rows + 2}}}},
      {"dynamic_slice", {{{{m, n}, {2}}, {{"sizes", {m - 1, n / 2}}}, {-1, 3}}}},
      {"dynamic_update_slice", {{{{m, n}, {m - 1, n / 2}, {2}}, {}, {-1, 3}}}},
  };
  for (const std::string_view combine : {"add", "replace", "mul", "min", "max"}) {
    if ((combine == "min" || combine == "max") && tl::dtypes::complexes.contains(dtype)) continue;
    table["scatter"].push_back({{{m, n}, {m, 1}, {m, 2, n}},
                                {{"update_window_dims", {1, 2}},
                                 {"inserted_window_dims", Shape{}},
                                 {"scatter_dims_to_operand_dims", 0},
                                 {"combine", std::string(combine)}},
                                {-2, rows + 1}});
  }
  return table;
}

}  // namespace

std::vector<Sample> samples_for(const tl::OpDescription& op, DType dtype, std::int64_t m,
                                std::int64_t n) {
  const Table table = op.plugin == "linalg"     ? products(m, n)
                      : op.plugin == "shape"    ? rearrangements(m, n)
                      : op.plugin == "indexing" ? indexed(dtype, m, n)
                                                : Table{};
  if (op.name == "rms_norm") return {{{{m, n}, {n}}}};
  if (op.name == "normalize") return {{{{n}}}};
  if (table.contains(op.name)) return table.at(op.name);

  Sample usual{std::vector<Shape>(op.inputs.size(), {m, n})};
  std::vector<Sample> samples;
  for (const auto& attribute : op.attributes) {
    if (attribute.name == "to") usual.attributes.push_back({"to", DType::complex128});
    if (attribute.name != "axes" && attribute.name != "axis") continue;
    usual.attributes.push_back({attribute.name, 0});
    samples.push_back({{{n, m}}, {{attribute.name, -1}}});
  }
  samples.push_back(usual);
  return samples;
}

void for_each_op(tl::DTypes dtypes, std::int64_t rows, std::int64_t columns,
                 const std::function<void(const Subject&)>& check) {
  std::mt19937 random(3);
  for (const std::string& name : standard().list_ops()) {
    const tl::OpDescription& op = standard().get(name);
    for (const DType dtype : tl::every_dtype) {
      if (!dtypes.contains(dtype) || !op.kernels[0].dtypes.contains(dtype)) continue;
      for (int number = 0; const Sample& sample : samples_for(op, dtype, rows, columns)) {
        CAPTURE(name);
        CAPTURE(dtype);
        CAPTURE(number);
        check({op, dtype, sample, random});
        ++number;
      }
    }
  }
}

}  // namespace test
