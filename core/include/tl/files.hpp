#pragma once

// Tensors in .npy, .npz and .safetensors files, told apart by extension. Link tl::files.

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tl/registry.hpp"

namespace tl {

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// What a file's header says of one array.
struct StoredArray {
  std::string name;
  std::optional<DType> dtype{};  ///< none if tl has no such dtype, and `problem` then says so
  Shape shape{};
  std::string problem{};
  Tensor tensor{};  ///< undefined unless it was wanted
};

using ArrayFilter = std::function<bool(const std::string& name)>;

/// A .safetensors.index.json file counts, and stands for all the shards that it names.
bool is_tensor_file(const std::filesystem::path& path);

/// Lists a file's arrays, and reads the elements of only those that are wanted. The array of a .npy
/// file is named after the file.
std::vector<StoredArray> load_some(const Registry& registry, const std::filesystem::path& path,
                                   const ArrayFilter& is_wanted);
std::vector<NamedTensor> load_all(const Registry& registry, const std::filesystem::path& path);
/// The array of a file that holds one.
Tensor load(const Registry& registry, const std::filesystem::path& path);

/// Writes a temporary file and renames it, so a failure leaves an older file as it was.
void save(const std::filesystem::path& path, const std::vector<NamedTensor>& arrays);
void save(const std::filesystem::path& path, const Tensor& tensor);
void save_text(const std::filesystem::path& path, std::string_view text);
/// Refuses now, before any work, a path to which `save` could not write this many arrays.
void check_can_save(const std::filesystem::path& path, std::size_t count);

}  // namespace tl
