#pragma once

#include <tl/abi.h>

#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <map>
#include <mutex>
#include <string>

#include "base/allocator.hpp"
#include "base/log.hpp"
#include "base/thread_pool.hpp"
#include "base/thread_state.hpp"

namespace tl::core {

/// A process-wide unique number, above every one that this thread has had.
std::uint64_t next_id();

/// The resources of one registry: what stands behind the `tl_host` of each of its tensors, which
/// keep it alive. Runtime adds the ops and the devices.
class Host : public tl_host, public boost::intrusive_ref_counter<Host> {
 public:
  Host(const tl_host& services, const RegistryOptions& options);
  virtual ~Host() = default;

  static Host& of(const tl_host* host) {
    return *const_cast<Host*>(static_cast<const Host*>(host));
  }

  void require_open() const {
    if (is_open) return;
    tl::fail(ErrorKind::argument,
             "this tensor's registry has been destroyed; keep it for as long as ops are run");
  }

  const std::uint64_t serial = next_id();  ///< unlike its address, this is never used again
  const InstructionSet instruction_set;
  const bool uses_heap;  ///< for the elements of CPU tensors
  const bool copies_libraries;
  bool is_open = true;
  Log logger;
  Allocator allocator;
  ThreadPool pool;
  /// The `tl_program::id` of each program that has gone to a device, by its instructions.
  std::map<std::string, std::uint64_t> program_ids;
  std::mutex program_ids_mutex;
};

}  // namespace tl::core
