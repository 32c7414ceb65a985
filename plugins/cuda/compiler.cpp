#include "compiler.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "disk_cache.hpp"
#include "headers.hpp"
#include "libraries.hpp"
#include "source.hpp"
#include "status.hpp"

namespace tl_cuda {
namespace {

/// As on the CPU, only the formula says where a product and a sum share a rounding.
constexpr std::array options{"--std=c++20", "--fmad=false", "--device-as-default-execution-space"};

void check_nvrtc(nvrtcResult result) {
  if (result != NVRTC_SUCCESS)
    tl::fail(tl::ErrorKind::device, "NVRTC failed: ", nvrtc().error_text(result));
}

/// A card that is newer than NVRTC gets PTX for an older one, which its driver compiles.
int nearest_architecture(int card) {
  int count = 0;
  check_nvrtc(nvrtc().count_architectures(&count));
  std::vector<int> known(count);
  check_nvrtc(nvrtc().list_architectures(known.data()));
  std::erase_if(known, [&](int architecture) { return architecture > card; });
  if (known.empty()) tl::fail(tl::ErrorKind::device, "NVRTC cannot compile for sm_", card);
  return *std::max_element(known.begin(), known.end());
}

template <class Size, class Read>
std::string read_from(nvrtcProgram program, Size size, Read read) {
  std::size_t bytes = 0;
  check_nvrtc(size(program, &bytes));
  std::string text(bytes, '\0');
  check_nvrtc(read(program, text.data()));
  return text;
}

std::string compile(const std::string& source, int card) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const auto& [name, text] : embedded_headers()) {
    names.push_back(name);
    texts.push_back(text);
  }
  const int architecture = nearest_architecture(card);
  const std::string target =
      (architecture == card ? "--gpu-architecture=sm_" : "--gpu-architecture=compute_") +
      std::to_string(architecture);
  std::vector<const char*> flags(options.begin(), options.end());
  flags.push_back(target.c_str());

  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtc().create(&program, source.c_str(), "generated.cu",
                             static_cast<int>(names.size()), texts.data(), names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(Nvrtc::destroy)> owner(&program, nvrtc().destroy);
  const nvrtcResult result = nvrtc().compile(program, static_cast<int>(flags.size()), flags.data());
  if (result != NVRTC_SUCCESS) {
    tl::fail(tl::ErrorKind::device, "NVRTC cannot compile its kernel: ", nvrtc().error_text(result),
             "\n", read_from(program, nvrtc().log_size, nvrtc().log).c_str());
  }
  return architecture == card ? read_from(program, nvrtc().cubin_size, nvrtc().cubin)
                              : read_from(program, nvrtc().ptx_size, nvrtc().ptx);
}

cudaKernel_t load_image(const std::string& image) {
  cudaLibrary_t library = nullptr;
  check(cudaLibraryLoadData(&library, image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "load a kernel");
  cudaKernel_t kernel = nullptr;
  check(cudaLibraryGetKernel(&kernel, library, generated_name), "find a kernel");
  return kernel;
}

/// All that decides what the compiler gives.
std::string cache_key(const std::string& source, int architecture) {
  std::string surroundings;
  for (const auto& [name, text] : embedded_headers()) surroundings.append(name).append(text);
  for (const char* option : options) surroundings += option;
  return "CUDA " + std::to_string(CUDART_VERSION) + ", NVRTC " + nvrtc().version + ", sm_" +
         std::to_string(architecture) + ", headers " + fingerprint(surroundings) + "\n" + source;
}

cudaKernel_t load_or_compile(const tl_host* host, const char* op, const std::string& source,
                             int architecture) {
  const DiskCache cache(host);
  const std::string key = cache_key(source, architecture);
  if (const auto image = cache.read(key)) {
    try {
      return load_image(*image);
    } catch (const tl::Error& error) {  // such as one from a toolkit that is newer than this driver
      host->log(host, TL_LOG_INFO, error.what());
    }
  }
  host->log(host, TL_LOG_INFO,
            ("compiling a kernel for sm_" + std::to_string(architecture) + ": " + op).c_str());
  const std::string image = compile(source, architecture);
  cache.write(key, image);
  return load_image(image);
}

}  // namespace

cudaKernel_t kernel_for(const tl_host* host, const char* op, const std::string& source,
                        int architecture) {
  struct Slot {
    std::mutex mutex;
    cudaKernel_t kernel = nullptr;
  };
  // Never destroyed, as a registry with static storage may run ops while the program exits.
  static auto* const slots = new std::map<std::pair<int, std::string>, Slot>;
  static std::mutex slots_mutex;

  std::unique_lock finding(slots_mutex);
  Slot& slot = (*slots)[{architecture, source}];
  finding.unlock();
  const std::lock_guard building(slot.mutex);
  if (slot.kernel == nullptr) slot.kernel = load_or_compile(host, op, source, architecture);
  return slot.kernel;
}

}  // namespace tl_cuda
