#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <utility>

namespace gpu {

/// A hash map that any threads may use with no lock, since nothing is ever removed from it. If two
/// add the same key at once, both values are kept, and either may be found.
template <class Key, class Value, std::size_t Buckets>
class AppendOnlyMap {
 public:
  AppendOnlyMap() = default;
  AppendOnlyMap(const AppendOnlyMap&) = delete;
  AppendOnlyMap& operator=(const AppendOnlyMap&) = delete;
  ~AppendOnlyMap() {
    for (Node* node : buckets_) {
      while (node != nullptr) delete std::exchange(node, node->next);
    }
  }

  /// If the key is new, its value is what `make()` returns.
  Value& find_or_add(std::size_t hash, const Key& key, const auto& make) {
    std::atomic<Node*>& bucket = buckets_[hash % Buckets];
    for (Node* node = bucket; node != nullptr; node = node->next) {
      if (node->key == key) return node->value;
    }
    auto* added = new Node{key, make(), bucket};
    while (!bucket.compare_exchange_weak(added->next, added)) {
    }
    return added->value;
  }

  void for_each(const auto& visit) {
    for (Node* node : buckets_) {
      for (; node != nullptr; node = node->next) visit(node->value);
    }
  }

 private:
  struct Node {
    Key key;
    Value value;
    Node* next;
  };

  std::array<std::atomic<Node*>, Buckets> buckets_{};
};

}  // namespace gpu
