# The projects that `new` writes, as text in the program.
set(template_folder "${PROJECT_SOURCE_DIR}/sdk/templates")
file(GLOB_RECURSE templates RELATIVE "${template_folder}" CONFIGURE_DEPENDS "${template_folder}/*")
foreach(template IN LISTS templates)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${template_folder}/${template}")
  file(READ "${template_folder}/${template}" text)
  string(APPEND entries "{\"${template}\", R\"template(${text})template\"},\n")
endforeach()
configure_file(templates.cpp.in templates.cpp @ONLY)

add_library(tl_commands STATIC
  bench.cpp
  check.cpp
  check/array.cpp
  check/cases.cpp
  check/differences.cpp
  check/files.cpp
  check/op.cpp
  check/report.cpp
  check/second_call.cpp
  check/trial.cpp
  check/widening.cpp
  command_line.cpp
  crash.cpp
  describe.cpp
  draw.cpp
  job.cpp
  language/call.cpp
  language/compile.cpp
  language/lexer.cpp
  language/literal.cpp
  language/numbers.cpp
  language/parser.cpp
  list.cpp
  manifest.cpp
  model.cpp
  new.cpp
  run.cpp
  search_path.cpp
  system_${TL_SYSTEM}.cpp
  values.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/templates.cpp")
target_include_directories(tl_commands PUBLIC .)
target_compile_definitions(tl_commands PRIVATE
  BOOST_DLL_USE_STD_FS TL_INSTALLED_PLUGINS="${TL_INSTALLED_PLUGINS}" TL_VERSION="${PROJECT_VERSION}"
  TL_ONNX_READER="lib/tl/onnx_reader${CMAKE_SHARED_MODULE_SUFFIX}")
target_link_libraries(tl_commands
  PUBLIC tl::files tl_onnx_ops
  PRIVATE Boost::headers CLI11::CLI11 nlohmann_json::nlohmann_json)
# windows.h's macros would spoil the rest of a batch.
set_source_files_properties(system_windows.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(tl-host main.cpp)
add_executable(tl::host ALIAS tl-host)
set_target_properties(tl-host PROPERTIES EXPORT_NAME host)
target_link_libraries(tl-host PRIVATE tl_commands)
target_link_options(tl-host PRIVATE $<$<PLATFORM_ID:Windows>:-municode>)

if(TL_ONNX)
  add_library(tl_onnx_module MODULE $<TARGET_OBJECTS:tl_onnx_reader>)
  target_link_libraries(tl_onnx_module PRIVATE onnx_proto)
  # It stays loaded, since the model that it made has its code.
  target_link_options(tl_onnx_module PRIVATE LINKER:-z,nodelete)
  set_target_properties(tl_onnx_module PROPERTIES
    PREFIX "" OUTPUT_NAME onnx_reader LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/tl")
  add_dependencies(tl-host tl_onnx_module)
endif()
