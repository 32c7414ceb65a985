#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tl/tensor.hpp"
#include "tl/value.hpp"

namespace tl {

class Registry;
namespace detail {
struct CallBridge;
}

/// What one call of an op knows beside its tensors, and carries from forward to backward.
class OpContext {
 public:
  /// For `Registry::execute`, when `Registry::backward` will follow.
  static OpContext with_grad() {
    OpContext context;
    context.requires_grad_ = true;
    return context;
  }

  /// Whether a backward pass may follow. If not, skip the work of saving.
  bool requires_grad() const { return requires_grad_; }

  void save_for_backward(std::string name, Tensor tensor) {
    set_metadata(std::move(name), std::move(tensor));
  }
  Tensor get_saved(std::string_view name) const { return get_metadata<Tensor>(name); }

  /// Saves a number, a string or a list.
  void set_metadata(std::string name, Value value) {
    std::erase_if(saved_, [&](const NamedValue& entry) { return entry.name == name; });
    saved_.push_back({std::move(name), std::move(value)});
  }
  template <class T>
  T get_metadata(std::string_view name) const {
    return find(saved_, name, "saved value").template as<T>();
  }

  template <class T>
  T attribute(std::string_view name) const {
    return find(attributes_, name, "attribute").template as<T>();
  }
  /// False for an optional attribute that was left out.
  bool has_attribute(std::string_view name) const {
    return find(attributes_, name, "attribute").has_value();
  }

  /// In backward: whether this input's gradient is wanted.
  bool wants_gradient(std::size_t input) const { return input < wanted_.size() && wanted_[input]; }
  /// In backward, under `OpSchema::backward_reads_outputs`: what forward made.
  const Tensor& output(std::size_t index = 0) const { return outputs_.at(index); }

 private:
  friend class Registry;
  friend struct detail::CallBridge;

  static const Value& find(const std::vector<NamedValue>& list, std::string_view name,
                           const char* what) {
    const auto found = std::find_if(list.begin(), list.end(),
                                    [&](const NamedValue& entry) { return entry.name == name; });
    if (found == list.end()) fail(ErrorKind::argument, "there is no ", what, " '", name, "'");
    return found->value;
  }

  bool requires_grad_ = false;
  std::vector<NamedValue> attributes_;
  std::vector<NamedValue> saved_;
  std::vector<bool> wanted_;
  Tensors outputs_;
  std::shared_ptr<const void> execution_;  // the registry's record of its last `execute`
};

}  // namespace tl
