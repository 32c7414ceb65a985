#pragma once

#include <tl/abi.h>

#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <memory>

#include "allocator.hpp"
#include "devices.hpp"
#include "log.hpp"
#include "program_cache.hpp"
#include "thread_pool.hpp"
#include "tl/registry.hpp"

namespace tl::core {

class Catalog;

/// What stands behind a Registry, and behind the `tl_host` of each of its tensors.
///
/// Tensors keep it alive, and ops may hold tensors. So that this is no cycle, the Registry closes
/// it: the ops and threads go, and only enough to read and free tensors remains.
class Runtime : public tl_host, public boost::intrusive_ref_counter<Runtime> {
 public:
  explicit Runtime(const RegistryOptions& options);
  ~Runtime();

  static Runtime& of(const tl_host* host) {
    return *const_cast<Runtime*>(static_cast<const Runtime*>(host));
  }

  void close();
  void require_open() const;
  Catalog& catalog() const;

  const InstructionSet instruction_set;
  const bool uses_own_memory;
  const bool copies_libraries;
  Log logger;
  Allocator allocator;
  ThreadPool pool;
  Devices devices;
  ProgramCache programs;

 private:
  std::unique_ptr<Catalog> catalog_;
};

inline InstructionSet instruction_set_of(const Tensor& tensor) {
  return Runtime::of(tensor.host()).instruction_set;
}

/// The services that plugins call.
tl_host host_table();

}  // namespace tl::core
