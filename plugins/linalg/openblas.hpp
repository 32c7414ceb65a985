#pragma once

// OpenBLAS is loaded by the first product that needs it, since it reserves much memory as it
// starts.

#include <cblas.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <boost/dll/shared_library.hpp>
#include <cstdlib>
#include <mutex>
#include <tl/error.hpp>

namespace linalg {

/// Holds OpenBLAS to the calling thread, whichever of its flavours the process has. A program that
/// loaded one before us decides that, since all have one name.
class OpenBlas {
 public:
  OpenBlas() {
    if (blas_.takes_turns) turn_ = std::unique_lock(blas_.turn);
    if (blas_.flavour != OPENBLAS_THREAD) return;
    // This flavour has one thread count for the whole process.
    const std::lock_guard lock(blas_.counting);
    if (blas_.users++ != 0) return;
    blas_.programs_threads = blas_.get_threads();
    blas_.set_threads(1);
  }

  ~OpenBlas() {
    if (blas_.flavour != OPENBLAS_THREAD) return;
    const std::lock_guard lock(blas_.counting);
    if (--blas_.users == 0) blas_.set_threads(blas_.programs_threads);
  }

  OpenBlas(const OpenBlas&) = delete;
  OpenBlas& operator=(const OpenBlas&) = delete;

  static void load_now() { library(); }

#define TL_BLAS_FUNCTION(name) &file.get<decltype(name)>(#name)
  struct Library {
    boost::dll::shared_library file;
    bool is_memory_limited;
    decltype(cblas_dgemm)* dgemm = TL_BLAS_FUNCTION(cblas_dgemm);
    decltype(cblas_dgemv)* dgemv = TL_BLAS_FUNCTION(cblas_dgemv);
    decltype(cblas_cgemm)* cgemm = TL_BLAS_FUNCTION(cblas_cgemm);
    decltype(cblas_cgemv)* cgemv = TL_BLAS_FUNCTION(cblas_cgemv);
    decltype(cblas_zgemm)* zgemm = TL_BLAS_FUNCTION(cblas_zgemm);
    decltype(cblas_zgemv)* zgemv = TL_BLAS_FUNCTION(cblas_zgemv);
    int (*get_threads)() = TL_BLAS_FUNCTION(openblas_get_num_threads);
    void (*set_threads)(int) = TL_BLAS_FUNCTION(openblas_set_num_threads);
    int flavour = (TL_BLAS_FUNCTION(openblas_get_parallel))();

    /// The serial flavour gives wrong results if two threads call it. And each caller at a time
    /// needs a buffer, for which a limited process may have no room.
    bool takes_turns = flavour == OPENBLAS_SEQUENTIAL || is_memory_limited;
    std::mutex turn{};
    std::mutex counting{};
    int users = 0;
    int programs_threads = 0;
  };
#undef TL_BLAS_FUNCTION

  template <class Function>
  Function operator[](Function Library::* function) const {
    return blas_.*function;
  }

 private:
  static bool is_limited(auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  }

  /// OpenBLAS retries a failed allocation for ever. Beside its code it needs a buffer for its
  /// caller, and one for each thread that it might use.
  static void require_room() {
    const char* asked = std::getenv("OMP_NUM_THREADS");
    const long cores = sysconf(_SC_NPROCESSORS_CONF);
    const long threads = asked != nullptr ? std::strtol(asked, nullptr, 10) : 0;
    const std::size_t needed = (64 + 128 * (1 + (threads > 0 ? std::min(threads, cores) : cores)))
                               << 20;
    void* trial = mmap(nullptr, needed, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (trial == MAP_FAILED) {
      tl::fail(tl::ErrorKind::memory,
               "this product needs OpenBLAS, and the process's limit leaves ", "no room for its ",
               needed >> 20, " MiB of address space; raise ulimit -v or -d",
               threads == 1 ? "" : ", or set OMP_NUM_THREADS=1");
    }
    munmap(trial, needed);
  }

  static Library* load() try {
    namespace dll = boost::dll;
    const bool is_memory_limited = is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA);
    if (is_memory_limited) require_room();
    auto* blas = new Library{
        dll::shared_library("libopenblas.so.0",
                            dll::load_mode::rtld_now | dll::load_mode::search_system_folders),
        is_memory_limited};
    if (is_memory_limited) {
      // This takes the caller's buffer while there is room for it. A small gemm would need none.
      double product = 0;
      const double one = 1;
      blas->file.get<decltype(cblas_dsyrk)>("cblas_dsyrk")(CblasRowMajor, CblasUpper, CblasNoTrans,
                                                           1, 1, 1, &one, 1, 0, &product, 1);
    }
    return blas;
  } catch (const std::system_error& error) {
    tl::fail(tl::ErrorKind::plugin,
             "this product needs OpenBLAS; install libopenblas0-openmp: ", error.what());
  }

  /// Never unloaded, since a registry with static storage may run ops while the program exits.
  static Library& library() {
    static Library* const loaded = load();
    return *loaded;
  }

  Library& blas_ = library();
  std::unique_lock<std::mutex> turn_;
};

}  // namespace linalg
