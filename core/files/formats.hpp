#pragma once

#include "io.hpp"

namespace tl::files {

using Arrays = std::vector<NamedTensor>;

Tensor read_npy(const Registry& registry, Reader& reader);
/// All of a .npy file that comes before the elements.
std::string npy_header(const Tensor& tensor);

Arrays read_npz(const Registry& registry, const std::filesystem::path& path);
void write_npz(Replacement& file, const Arrays& contiguous);

Arrays read_safetensors(const Registry& registry, Reader& reader);
void write_safetensors(Replacement& file, Arrays contiguous);

}  // namespace tl::files
