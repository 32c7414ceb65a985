#pragma once

// Tensors in .npy, .npz and .safetensors files, told apart by extension. Link tl::files.

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "tl/registry.hpp"

namespace tl {

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

struct FileContents {
  std::vector<NamedTensor> arrays;
  std::map<std::string, std::string> unsupported;  ///< names, and the reason for each
};

bool is_tensor_file(const std::filesystem::path& path);

/// All of a file's arrays. That of a .npy file is named after the file.
std::vector<NamedTensor> load_all(const Registry& registry, const std::filesystem::path& path);
/// The same, but an archive's arrays that tl has no dtype for, such as text, do not fail it.
FileContents load_supported(const Registry& registry, const std::filesystem::path& path);
/// The array of a file that holds one.
Tensor load(const Registry& registry, const std::filesystem::path& path);

/// Writes a temporary file and renames it, so a failure leaves an older file as it was.
void save(const std::filesystem::path& path, const std::vector<NamedTensor>& arrays);
void save(const std::filesystem::path& path, const Tensor& tensor);
void save_text(const std::filesystem::path& path, std::string_view text);
/// Refuses now, before any work, a path to which `save` could not write this many arrays.
void check_can_save(const std::filesystem::path& path, std::size_t count);

}  // namespace tl
