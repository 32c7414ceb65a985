#include "tl/suggest.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace tl {
namespace {

/// Edits, counting a swap of neighbours as one, and ignoring case.
std::size_t distance(std::string_view a, std::string_view b) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i])) ==
           std::tolower(static_cast<unsigned char>(b[j]));
  };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = i + 1;
    for (std::size_t j = 0; j < b.size(); ++j) {
      row[j + 1] = std::min({above[j + 1] + 1, row[j] + 1, above[j] + (same(i, j) ? 0 : 1)});
      if (i > 0 && j > 0 && same(i, j - 1) && same(i - 1, j)) {
        row[j + 1] = std::min(row[j + 1], two_above[j - 1] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& candidates) {
  std::size_t limit = std::min<std::size_t>(3, (typed.size() + 1) / 3) + 1;
  std::string hint;
  for (const std::string& candidate : candidates) {
    if (typed.size() >= candidate.size() + limit || candidate.size() >= typed.size() + limit)
      continue;
    if (const std::size_t edits = distance(typed, candidate); edits < limit) {
      limit = edits;
      hint = "; did you mean '" + candidate + "'?";
    }
  }
  return hint;
}

}  // namespace tl
