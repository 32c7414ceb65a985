#pragma once

#include <set>

#include "io.hpp"

namespace tl::files {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

using Arrays = std::vector<NamedTensor>;
using StoredArrays = std::vector<StoredArray>;

/// Wanting an array that tl has no dtype for is an error of the kind `dtype`.
StoredArray read_npy(const Registry& registry, Reader& reader, const std::string& name,
                     bool is_wanted);
/// All of a .npy file that comes before the elements.
std::string npy_header(const Tensor& tensor);

StoredArrays read_npz(const Registry& registry, const std::filesystem::path& path,
                      const ArrayFilter& is_wanted);
void write_npz(Replacement& file, const Arrays& contiguous);

StoredArrays read_safetensors(const Registry& registry, Reader& reader,
                              const ArrayFilter& is_wanted);
/// The files that a sharded checkpoint's index names, which are beside it.
std::set<std::filesystem::path> read_shard_index(const std::filesystem::path& path);
void write_safetensors(Replacement& file, Arrays contiguous);

}  // namespace tl::files
