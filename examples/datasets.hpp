#pragma once

// Labelled images for the training examples.

#include <zlib.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <tl/files.hpp>
#include <tl/tl.hpp>

struct Examples {
  tl::Tensor images;  ///< one flattened image in each row, as it was stored
  tl::Tensor labels;  ///< int32

  std::int64_t size() const { return labels.shape(0); }
  /// float32. Bytes are scaled to the range 0 to 1.
  tl::Tensor pixels() const {
    return tl::fuse([&] {
      const tl::Tensor numbers = tl::cast(images, tl::DType::float32);
      return images.dtype() == tl::DType::uint8 ? numbers / 255 : numbers;
    })();
  }
  Examples pick(const tl::Tensor& rows) const {
    return {tl::take(images, rows), tl::take(labels, rows)};
  }
  /// Not every device has bytes.
  Examples to(const tl::Device& device) const {
    return device == tl::cpu ? *this : Examples{pixels().to(device), labels.to(device)};
  }
};

struct Dataset {
  Examples train;
  Examples test;

  Dataset to(const tl::Device& device) const { return {train.to(device), test.to(device)}; }
};

inline constexpr std::int64_t classes = 10;

/// An IDX file of bytes, gzipped or not: 0, 0, 8 and the rank, big-endian extents, and the
/// elements.
inline tl::Tensor read_idx(const tl::Registry& registry, std::filesystem::path path, int rank) {
  if (!std::filesystem::exists(path)) path += ".gz";
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) tl::fail(tl::ErrorKind::file, "cannot open ", path.string());
  const auto read = [&](void* to, std::size_t bytes) {
    if (gzfread(to, 1, bytes, file.get()) != bytes) {
      tl::fail(tl::ErrorKind::file, path.string(), " is damaged or cut short");
    }
  };
  const auto read_word = [&] {
    std::array<std::uint8_t, 4> bytes{};
    read(bytes.data(), bytes.size());
    return std::int64_t{bytes[0]} << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
  };
  if (read_word() != 0x800 + rank) {
    tl::fail(tl::ErrorKind::file, path.string(), " is not an IDX file of bytes with rank ", rank);
  }
  tl::Shape shape(rank);
  std::generate(shape.begin(), shape.end(), read_word);
  tl::MutableTensor elements = registry.uninitialized(shape, tl::DType::uint8);
  read(elements.mutable_bytes(), elements.numel());
  return elements;
}

inline Examples make_examples(const tl::Tensor& images, const tl::Tensor& labels) {
  if (labels.ndim() != 1 || images.ndim() < 2 || images.shape(0) != labels.shape(0) ||
      labels.numel() < 5 || images.numel() == 0) {
    tl::fail(tl::ErrorKind::shape, "needs five images or more, each with a label; the images are ",
             images.shape(), " and the labels ", labels.shape());
  }
  Examples examples{tl::reshape(images, {images.shape(0), -1}), tl::cast(labels, tl::DType::int32)};
  const tl::Tensor known = tl::cast(tl::clip(examples.labels, 0, classes - 1), labels.dtype());
  if (!tl::Condition(tl::min(tl::equal(labels, known)))) {
    tl::fail(tl::ErrorKind::value, "the labels must be whole numbers from 0 to ", classes - 1);
  }
  return examples;
}

/// From a folder laid out as Fashion-MNIST is, or from a file with `images` and `labels`, of which
/// a random fifth is held out.
inline Dataset load_dataset(const tl::Registry& registry, const std::filesystem::path& path) {
  if (!tl::is_tensor_file(path)) {
    const auto part = [&](const std::string& name) {
      const tl::Tensor images = read_idx(registry, path / (name + "-images-idx3-ubyte"), 3);
      return make_examples(images, read_idx(registry, path / (name + "-labels-idx1-ubyte"), 1));
    };
    Dataset data{part("train"), part("t10k")};
    if (data.train.images.shape(1) != data.test.images.shape(1)) {
      tl::fail(tl::ErrorKind::shape, "the training and test images differ in size");
    }
    return data;
  }
  const auto arrays = tl::load_all(registry, path);
  const auto named = [&](const char* name) {
    const auto found = std::ranges::find(arrays, name, &tl::NamedTensor::name);
    if (found == arrays.end())
      tl::fail(tl::ErrorKind::file, path.string(), " has no array '", name, "'");
    return found->tensor;
  };
  const Examples all = make_examples(named("images"), named("labels"));
  const tl::Tensor order = tl::Random(registry, 0).permutation(all.size());
  const std::int64_t held_out = all.size() / 5;
  return {all.pick(tl::slice(order, {.starts = {held_out}, .limits = {all.size()}})),
          all.pick(tl::slice(order, {.starts = {0}, .limits = {held_out}}))};
}
