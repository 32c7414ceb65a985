#include "thread_state.hpp"

#include "op.hpp"
#include "tl/diagnostics.hpp"

namespace tl {

ThreadActivity::ThreadActivity() : thread_(&core::this_thread) {}

std::string_view ThreadActivity::plugin() const {
  return thread_->plugin != nullptr ? thread_->plugin : "";
}

std::string_view ThreadActivity::op() const {
  return thread_->running != nullptr ? thread_->running->description.name.c_str() : "";
}

constinit thread_local core::ThreadState core::this_thread;

}  // namespace tl
