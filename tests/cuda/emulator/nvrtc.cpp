// The real NVRTC must accept each source. What the emulator then runs is g++'s build of the same.
// If TL_EMULATOR_PTX names a file, NVRTC's PTX for the latest kernel goes there.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "emulator.hpp"
#include "libraries.hpp"

namespace {

namespace fs = std::filesystem;

constexpr std::string_view magic = "emulated";

class Folder {
 public:
  Folder() {
    std::string name = fs::temp_directory_path() / "tl-emulator-XXXXXX";
    path = mkdtemp(name.data());
  }
  ~Folder() { fs::remove_all(path); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  fs::path path;
};

struct Program {
  nvrtcProgram real = nullptr;
  Folder folder;
  std::string image;  // the magic, the library's size, and the library
};

Program& own(nvrtcProgram program) { return *reinterpret_cast<Program*>(program); }

nvrtcResult create(nvrtcProgram* made, const char* source, const char* name, int count,
                   const char* const* texts, const char* const* names) {
  auto* program = new Program;
  *made = reinterpret_cast<nvrtcProgram>(program);
  std::ofstream(program->folder.path / "generated.cu") << source;
  for (int i = 0; i < count; ++i) std::ofstream(program->folder.path / names[i]) << texts[i];
  return nvrtcCreateProgram(&program->real, source, name, count, texts, names);
}

nvrtcResult destroy(nvrtcProgram* program) {
  const nvrtcResult result = nvrtcDestroyProgram(&own(*program).real);
  delete &own(*program);
  return result;
}

void save_ptx(nvrtcProgram real) {
  const char* path = std::getenv("TL_EMULATOR_PTX");
  std::size_t size = 0;
  if (path == nullptr || nvrtcGetPTXSize(real, &size) != NVRTC_SUCCESS) return;
  std::string ptx(size, '\0');
  if (nvrtcGetPTX(real, ptx.data()) == NVRTC_SUCCESS) std::ofstream(path) << ptx.c_str();
}

nvrtcResult compile(nvrtcProgram handle, int count, const char* const* options) {
  Program& program = own(handle);
  const std::string command =
      "cd '" + program.folder.path.string() +
      "' && '" TL_HOST_COMPILER
      "' -std=c++20 -w -pipe -nostdinc -shared -fPIC -nostdlib -ffp-contract=off"
      " -fsanitize=alignment,signed-integer-overflow,integer-divide-by-zero,float-cast-overflow"
      " -fsanitize-undefined-trap-on-error -I '" TL_EMULATOR_HEADERS
      "' -I ."
      " -x c++ '" TL_EMULATOR_HEADERS "/generated_harness.hpp' -o kernel.so -lgcc";
  // NOLINTNEXTLINE(bugprone-command-processor): the command holds only the build's own paths
  FILE* host_build = popen(command.c_str(), "r");  // meanwhile
  const nvrtcResult result = nvrtcCompileProgram(program.real, count, options);
  if (pclose(host_build) != 0 && result == NVRTC_SUCCESS) return NVRTC_ERROR_INTERNAL_ERROR;
  save_ptx(program.real);
  const std::string library =
      (std::ostringstream() << std::ifstream(program.folder.path / "kernel.so").rdbuf()).str();
  const std::size_t size = library.size();
  program.image =
      std::string(magic).append(reinterpret_cast<const char*>(&size), sizeof(size)) + library;
  return result;
}

nvrtcResult image_size(nvrtcProgram program, std::size_t* size) {
  *size = own(program).image.size();
  return NVRTC_SUCCESS;
}

nvrtcResult image(nvrtcProgram program, char* bytes) {
  own(program).image.copy(bytes, std::string::npos);
  return NVRTC_SUCCESS;
}

template <class Function>
Function* symbol(const void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(const_cast<void*>(library), name));
}

}  // namespace

const tl_cuda::Nvrtc& tl_cuda::nvrtc() {
  static const Nvrtc functions{
      nvrtcGetErrorString,
      nvrtcGetNumSupportedArchs,
      nvrtcGetSupportedArchs,
      create,
      destroy,
      compile,
      [](nvrtcProgram program, std::size_t* size) {
        return nvrtcGetProgramLogSize(own(program).real, size);
      },
      [](nvrtcProgram program, char* log) { return nvrtcGetProgramLog(own(program).real, log); },
      image_size,
      image,
      image_size,
      image,
      std::getenv("TL_EMULATED_NVRTC") != nullptr ? std::getenv("TL_EMULATED_NVRTC") : ""};
  return functions;
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code, cudaJitOption* /*jit*/,
                                void** /*jit_values*/, unsigned /*jit_count*/,
                                cudaLibraryOption* /*options*/, void** /*values*/,
                                unsigned /*count*/) {
  const auto* bytes = static_cast<const char*>(code);
  if (std::string_view(bytes, magic.size()) != magic) return cudaErrorInvalidKernelImage;
  std::streamsize size = 0;
  std::memcpy(&size, bytes + magic.size(), sizeof(size));
  const Folder folder;
  std::ofstream(folder.path / "kernel.so").write(bytes + magic.size() + sizeof(size), size);
  *library = static_cast<cudaLibrary_t>(dlopen((folder.path / "kernel.so").c_str(), RTLD_NOW));
  return *library != nullptr ? cudaSuccess : cudaErrorInvalidKernelImage;
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  *kernel = reinterpret_cast<cudaKernel_t>(library);
  return dlsym(library, name) != nullptr ? cudaSuccess : cudaErrorSymbolNotFound;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             std::size_t /*shared*/, cudaStream_t stream) {
  if (grid.x == 0 || block.x == 0) return cudaErrorInvalidConfiguration;
  const auto* first = static_cast<const std::uint64_t*>(arguments[0]);
  const std::size_t count = symbol<std::size_t()>(kernel, "argument_bytes")() / sizeof(*first);
  const std::vector words(first, first + count);
  auto* run = symbol<void(const void*, unsigned, unsigned)>(kernel, "run_grid");
  return emulator::enqueue(stream, [=] { run(words.data(), grid.x, block.x); });
}
