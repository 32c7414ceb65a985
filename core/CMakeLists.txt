add_library(tl_core STATIC
  src/accelerator.cpp
  src/allocator.cpp
  src/arange.cpp
  src/backward.cpp
  src/bind.cpp
  src/callback.cpp
  src/catalog.cpp
  src/catalog_plugins.cpp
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
  src/library_file.cpp
  src/platform_${TL_SYSTEM}.cpp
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
  src/schema.cpp
  src/storage.cpp
  src/suggest.cpp
  src/tape.cpp
  src/thread_pool.cpp
  src/trace_check.cpp
  src/transfer.cpp
  src/transpose.cpp
  src/walk.cpp)
add_library(tl::core ALIAS tl_core)
target_include_directories(tl_core ${TL_HEADERS_ARE} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
# Once it is installed, tl-config.cmake says where the plugins are.
target_compile_definitions(tl_core
  PUBLIC $<BUILD_INTERFACE:TL_STANDARD_PLUGINS="${TL_STANDARD_PLUGINS}">
  PRIVATE BOOST_DLL_USE_STD_FS)
set(header_only "$<BUILD_INTERFACE:Boost::headers>" "$<BUILD_INTERFACE:nlohmann_json::nlohmann_json>")
target_link_libraries(tl_core
  PUBLIC tl::sdk fmt::fmt
  PRIVATE ${header_only} spdlog::spdlog Threads::Threads ${CMAKE_DL_LIBS} $<$<PLATFORM_ID:Windows>:ws2_32>)

add_library(tl_files STATIC files/files.cpp files/io.cpp files/npy.cpp files/safetensors.cpp)
add_library(tl::files ALIAS tl_files)
target_compile_definitions(tl_files PRIVATE TL_NPZ=$<BOOL:${TL_NPZ}>)
target_link_libraries(tl_files PUBLIC tl::core PRIVATE ${header_only})
if(TL_NPZ)
  target_sources(tl_files PRIVATE files/npz.cpp)
  target_link_libraries(tl_files PRIVATE PkgConfig::libzip)
endif()
set_target_properties(tl_core PROPERTIES EXPORT_NAME core)
set_target_properties(tl_files PROPERTIES EXPORT_NAME files)
