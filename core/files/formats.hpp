#pragma once

#include "io.hpp"

namespace tl::files {

using Arrays = std::vector<NamedTensor>;

/// An array that tl has no dtype for is an error of the kind `dtype`.
Tensor read_npy(const Registry& registry, Reader& reader);
/// All of a .npy file that comes before the elements.
std::string npy_header(const Tensor& tensor);

FileContents read_npz(const Registry& registry, const std::filesystem::path& path);
void write_npz(Replacement& file, const Arrays& contiguous);

FileContents read_safetensors(const Registry& registry, Reader& reader);
void write_safetensors(Replacement& file, Arrays contiguous);

}  // namespace tl::files
