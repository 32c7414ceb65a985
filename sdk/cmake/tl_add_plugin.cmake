# tl_add_plugin(NAME SOURCE... [SCALAR] [FOLDER dir] [DEFINITIONS ...] [LIBRARIES ...])
#
# Builds a plugin, once for each instruction set, and its manifest NAME.json. The target NAME makes
# them all. SCALAR builds one library, for a plugin with no vector code. FOLDER is where they go:
# by default, plugins/ in the project's build folder.

set(TL_INSTRUCTION_SETS "avx2;avx512" CACHE STRING "What to build beside the baseline on x86-64")

function(_tl_add_plugin_library target file_name)
  add_library(${target} MODULE ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${target} PRIVATE tl::sdk ${arg_LIBRARIES})
  target_compile_definitions(${target} PRIVATE ${arg_DEFINITIONS})
  # With no build type CMake does not optimise, and a formula would be very slow.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C,CXX>:-fno-math-errno> $<$<CONFIG:>:-O3>)
  set_target_properties(${target} PROPERTIES
    PREFIX ""
    OUTPUT_NAME "${file_name}"
    LIBRARY_OUTPUT_DIRECTORY "$<1:${arg_FOLDER}>"
    C_VISIBILITY_PRESET hidden
    CUDA_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden)
  # Hidden visibility alone still exports the standard library's templates, which one build could
  # then lend to another, wide instructions included.
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    target_link_options(${target} PRIVATE
      "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map")
  endif()
endfunction()

function(tl_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg SCALAR FOLDER "DEFINITIONS;LIBRARIES")
  if(NOT arg_FOLDER)
    set(arg_FOLDER "${PROJECT_BINARY_DIR}/plugins")
  endif()

  _tl_add_plugin_library(${name}_baseline ${name})
  set(libraries ${name}_baseline)
  set(manifest_options --name ${name})

  if(NOT arg_SCALAR AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    set(baseline -march=x86-64-v2 -DTL_VECTOR_BYTES=16)
    set(avx2 -march=x86-64-v3 -DTL_VECTOR_BYTES=32)
    set(avx512 -march=x86-64-v4 -DTL_VECTOR_BYTES=64)
    target_compile_options(${name}_baseline PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${baseline}>")
    foreach(set IN LISTS TL_INSTRUCTION_SETS)
      _tl_add_plugin_library(${name}_${set} ${name}.${set})
      target_compile_options(${name}_${set} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${${set}}>")
      # One entry for each source is enough for editors and linters.
      set_target_properties(${name}_${set} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
      list(APPEND libraries ${name}_${set})
    endforeach()
    string(JOIN "," built baseline ${TL_INSTRUCTION_SETS})
    list(APPEND manifest_options --instruction-sets ${built})
  endif()

  set(manifest "${arg_FOLDER}/${name}.json")
  add_custom_command(OUTPUT "${manifest}"
    COMMAND tl::host manifest "$<TARGET_FILE:${name}_baseline>" ${manifest_options} -o "${manifest}"
    DEPENDS tl::host ${libraries}
    VERBATIM)
  add_custom_target(${name} ALL DEPENDS "${manifest}")
endfunction()
