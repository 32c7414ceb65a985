# docs/architecture.md describes the folders of src/. A file whose name ends in a system is for that one.
file(GLOB sources CONFIGURE_DEPENDS src/*/*.cpp)
file(GLOB for_this_system CONFIGURE_DEPENDS src/*/*_${TL_SYSTEM}.cpp)
list(FILTER sources EXCLUDE REGEX "_(linux|windows)\\.cpp$")
add_library(tl_core STATIC ${sources} ${for_this_system})
add_library(tl::core ALIAS tl_core)
target_include_directories(tl_core PRIVATE src)
target_include_directories(tl_core ${TL_HEADERS_ARE} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
# Once it is installed, tl-config.cmake says where the plugins are.
target_compile_definitions(tl_core
  PUBLIC $<BUILD_INTERFACE:TL_STANDARD_PLUGINS="${TL_STANDARD_PLUGINS}">
  PRIVATE BOOST_DLL_USE_STD_FS)
# The first lets loops with comparisons of floats use vectors, and changes no result.
target_compile_options(tl_core PRIVATE -fno-trapping-math -fno-semantic-interposition)
function(compile_together group pattern)
  list(FILTER sources INCLUDE REGEX "/src/(${pattern})\\.cpp$")
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
endfunction()
set_target_properties(tl_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
if(TL_UNITY_BUILD)
  list(FILTER sources EXCLUDE REGEX "/thread_pool\\.cpp$")  # windows.h's macros would spoil the rest
  compile_together(rest "[a-z]+/[a-z_]+")
  compile_together(loading "(base|loading)/[a-z_]+")
endif()
# Always, so that what every call passes through can be inlined.
compile_together(call_path "base/(callback|host)|tensor/storage|loading/catalog|engine/(builtins|executor)")
compile_together(call_path "dispatch/[a-z_]+|autodiff/(backward_pass|one_op)|api/(host_table|prepared_op|registry)")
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
file(GLOB sources CONFIGURE_DEPENDS onnx/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(load|reader)\\.cpp$")
add_library(tl_onnx_ops STATIC ${sources})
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
