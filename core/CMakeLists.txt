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
  src/cores.cpp
  src/description.cpp
  src/devices.cpp
  src/direct.cpp
  src/element_text.cpp
  src/elementwise.cpp
  src/execute.cpp
  src/finite_check.cpp
  src/forward.cpp
  src/fusion/backlog.cpp
  src/fusion/group.cpp
  src/fusion/primitive_ops.cpp
  src/fusion/replays.cpp
  src/fusion/splice.cpp
  src/fusion/tile_program.cpp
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
  src/other_threads.cpp
  src/plugin_folder.cpp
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
  src/snapshots.cpp
  src/storage.cpp
  src/suggest.cpp
  src/summation.cpp
  src/tape.cpp
  src/thread_pool.cpp
  src/thread_state.cpp
  src/trace_check.cpp
  src/transfer.cpp
  src/transpose.cpp
  src/walk.cpp)
add_library(tl::core ALIAS tl_core)
if(TL_SYSTEM STREQUAL "linux")
  target_sources(tl_core PRIVATE src/initializers_linux.cpp)
endif()
target_include_directories(tl_core ${TL_HEADERS_ARE} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
# Once it is installed, tl-config.cmake says where the plugins are.
target_compile_definitions(tl_core
  PUBLIC $<BUILD_INTERFACE:TL_STANDARD_PLUGINS="${TL_STANDARD_PLUGINS}">
  PRIVATE BOOST_DLL_USE_STD_FS)
# The first lets loops with comparisons of floats use vectors, and changes no result.
target_compile_options(tl_core PRIVATE -fno-trapping-math -fno-semantic-interposition)
function(compile_together group)
  list(TRANSFORM ARGN REPLACE ".+" "src/\\0.cpp")
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${group})
endfunction()
set_target_properties(tl_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
if(TL_UNITY_BUILD)
  get_target_property(sources tl_core SOURCES)
  list(FILTER sources EXCLUDE REGEX "platform|thread_pool")  # windows.h's macros would spoil the rest
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP rest)
  compile_together(loading catalog_plugins cores description devices library library_file log manifest op plugin_folder schema)
endif()
# Always, so that what every call passes through can be inlined.
compile_together(call_path
  backward bind callback catalog direct elementwise forward host_table invocation other_threads recording registry
  runtime storage tape thread_state)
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

add_library(tl_graph STATIC graph/dot.cpp graph/execution.cpp graph/graph.cpp)
add_library(tl::graph ALIAS tl_graph)
target_link_libraries(tl_graph PUBLIC tl::core PRIVATE ${header_only})

# All of ONNX but the reading of its files, which tl-host loads only when it is given one.
add_library(tl_onnx_ops STATIC
  onnx/control.cpp
  onnx/einsum.cpp
  onnx/elementwise.cpp
  onnx/import.cpp
  onnx/indexing.cpp
  onnx/layers.cpp
  onnx/operator.cpp
  onnx/order.cpp
  onnx/plugin_node.cpp
  onnx/reducing.cpp
  onnx/rewrites.cpp
  onnx/shaping.cpp
  onnx/slicing.cpp
  onnx/tensors.cpp)
target_link_libraries(tl_onnx_ops PUBLIC tl::graph PRIVATE ${header_only})
# It only calls ops, and at -O3 takes twice as long to build.
target_compile_options(tl_onnx_ops PRIVATE $<$<CONFIG:Release>:-O1>)

if(TL_ONNX)
  add_library(tl_onnx_reader OBJECT onnx/reader.cpp)
  target_link_libraries(tl_onnx_reader PRIVATE onnx_proto tl::graph)
  set_target_properties(tl_onnx_reader PROPERTIES CXX_VISIBILITY_PRESET hidden)
  add_library(tl_onnx STATIC onnx/load.cpp $<TARGET_OBJECTS:tl_onnx_reader>)
  add_library(tl::onnx ALIAS tl_onnx)
  target_link_libraries(tl_onnx PUBLIC tl::graph PRIVATE onnx_proto tl_onnx_ops)
  # protobuf aborts if a library that links ONNX's messages is unloaded and loaded again.
  target_link_options(tl_onnx INTERFACE LINKER:-z,nodelete)
  set_target_properties(tl_onnx PROPERTIES EXPORT_NAME onnx)
endif()
foreach(part core files graph onnx_ops)
  set_target_properties(tl_${part} PROPERTIES EXPORT_NAME ${part})
endforeach()
