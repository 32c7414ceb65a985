add_library(tl_core STATIC
  src/accelerator.cpp
  src/allocator.cpp
  src/arange.cpp
  src/backward.cpp
  src/bind.cpp
  src/callback.cpp
  src/catalog.cpp
  src/control_flow.cpp
  src/conversion.cpp
  src/description.cpp
  src/devices.cpp
  src/element_text.cpp
  src/elementwise.cpp
  src/execute.cpp
  src/finite_check.cpp
  src/forward.cpp
  src/gradients.cpp
  src/host_table.cpp
  src/instruction_set.cpp
  src/invocation.cpp
  src/library.cpp
  src/log.cpp
  src/manifest.cpp
  src/op.cpp
  src/primitives.cpp
  src/print.cpp
  src/profiler.cpp
  src/program.cpp
  src/program_cache.cpp
  src/program_estimate.cpp
  src/random.cpp
  src/recording.cpp
  src/registry.cpp
  src/runtime.cpp
  src/storage.cpp
  src/suggest.cpp
  src/tape.cpp
  src/thread_pool.cpp
  src/trace_check.cpp
  src/transfer.cpp
  src/transpose.cpp
  src/walk.cpp)
add_library(tl::core ALIAS tl_core)
target_include_directories(tl_core ${TL_HEADERS_ARE} PUBLIC include)
target_compile_definitions(tl_core
  PUBLIC TL_STANDARD_PLUGINS="${TL_STANDARD_PLUGINS}"
  PRIVATE BOOST_DLL_USE_STD_FS)
target_link_libraries(tl_core
  PUBLIC tl::sdk fmt::fmt
  PRIVATE Boost::headers nlohmann_json::nlohmann_json spdlog::spdlog Threads::Threads ${CMAKE_DL_LIBS})

add_library(tl_files STATIC
  files/files.cpp
  files/io.cpp
  files/npy.cpp
  files/npz.cpp
  files/safetensors.cpp)
add_library(tl::files ALIAS tl_files)
target_link_libraries(tl_files
  PUBLIC tl::core
  PRIVATE Boost::headers nlohmann_json::nlohmann_json PkgConfig::libzip)
