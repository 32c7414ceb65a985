#include "libraries.hpp"

#include <cuda_runtime_api.h>

#include <boost/dll/shared_library.hpp>
#include <string>
#include <tl/error.hpp>

namespace tl_cuda {
namespace {

namespace dll = boost::dll;

/// Never unloaded. `read` takes the library, and returns its functions.
template <class Read>
auto load(const std::string& name, int major_version, Read read) {
  const std::string file = "lib" + name + ".so." + std::to_string(major_version);
  try {
    return read(*new dll::shared_library(
        file, dll::load_mode::rtld_now | dll::load_mode::search_system_folders));
  } catch (const std::system_error& error) {
    tl::fail(tl::ErrorKind::device, "cannot load ", file,
             " (install the CUDA Toolkit, or add its folder to LD_LIBRARY_PATH): ", error.what());
  }
}

#define TL_FUNCTION(name) &library.get<decltype(name)>(#name)

/// Returns its version. nvrtcVersion leaves out the patch, but the library's file tells that.
std::string prepare_nvrtc(dll::shared_library& library) {
  int major = 0;
  int minor = 0;
  (TL_FUNCTION(nvrtcVersion))(&major, &minor);
  const std::string release = std::to_string(major) + "." + std::to_string(minor);
  const std::filesystem::path file = library.location();
  // NVRTC loads its builtins by name, and does not search the folder in which we found it.
  std::error_code left_to_nvrtc;
  static const auto* const builtins [[maybe_unused]] = new dll::shared_library(
      file.parent_path() / ("libnvrtc-builtins.so." + release), left_to_nvrtc);
  return release + ", " + canonical(file).filename().string() + " of " +
         std::to_string(file_size(file)) + " bytes";
}

}  // namespace

const Nvrtc& nvrtc() {
  static const Nvrtc functions =
      load("nvrtc", CUDART_VERSION / 1000, [](dll::shared_library& library) {
        return Nvrtc{TL_FUNCTION(nvrtcGetErrorString),
                     TL_FUNCTION(nvrtcGetNumSupportedArchs),
                     TL_FUNCTION(nvrtcGetSupportedArchs),
                     TL_FUNCTION(nvrtcCreateProgram),
                     TL_FUNCTION(nvrtcDestroyProgram),
                     TL_FUNCTION(nvrtcCompileProgram),
                     TL_FUNCTION(nvrtcGetProgramLogSize),
                     TL_FUNCTION(nvrtcGetProgramLog),
                     TL_FUNCTION(nvrtcGetCUBINSize),
                     TL_FUNCTION(nvrtcGetCUBIN),
                     TL_FUNCTION(nvrtcGetPTXSize),
                     TL_FUNCTION(nvrtcGetPTX),
                     prepare_nvrtc(library)};
      });
  return functions;
}

const Cublas& cublas() {
  static const Cublas functions =
      load("cublas", CUBLAS_VER_MAJOR, [](dll::shared_library& library) {
        return Cublas{
            TL_FUNCTION(cublasGetStatusString), TL_FUNCTION(cublasCreate_v2),
            TL_FUNCTION(cublasSetMathMode),     TL_FUNCTION(cublasSetStream_v2),
            TL_FUNCTION(cublasSetWorkspace_v2), TL_FUNCTION(cublasGemmStridedBatchedEx_64)};
      });
  return functions;
}

}  // namespace tl_cuda
