# tl_add_plugin(NAME SOURCE... [SCALAR] [FOLDER dir] [DEFINITIONS ...] [LIBRARIES ...]
#               [FILES ...] [SYSTEM_LIBRARIES ...] [DESTINATION dir])
#
# Builds a plugin, once for each instruction set, and its manifest NAME.json. The target NAME makes
# them all. docs/shipping.md has the options.

set(TL_INSTRUCTION_SETS "avx2;avx512" CACHE STRING "What to build beside the baseline on x86-64")

function(_tl_add_plugin_library target file_name)
  add_library(${target} MODULE ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${target} PRIVATE tl::sdk ${arg_LIBRARIES})
  target_compile_definitions(${target} PRIVATE ${arg_DEFINITIONS})
  # With no build type CMake does not optimise, and a formula would be very slow.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C,CXX>:-fno-math-errno> $<$<CONFIG:>:-O3>)
  if(CMAKE_VERSION VERSION_LESS 3.25.2)  # which is the first to know that nvcc has C++20
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
  endif()
  # What is built is what ships, so it looks for libraries beside itself and not in the build tree.
  set_target_properties(${target} PROPERTIES
    PREFIX ""
    OUTPUT_NAME "${file_name}"
    LIBRARY_OUTPUT_DIRECTORY "$<1:${arg_FOLDER}>"
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$ORIGIN"
    INSTALL_RPATH_USE_LINK_PATH OFF
    C_VISIBILITY_PRESET hidden
    CUDA_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden)
  if(MINGW)
    # Windows has no C++ runtime of g++'s, and g++ cannot align its stack there for wide vectors.
    target_link_options(${target} PRIVATE -static)
    target_compile_options(${target} PRIVATE -Wa,-muse-unaligned-vector-move)
  else()
    # Hidden visibility alone still exports the standard library's templates, which one build could
    # then lend to another, wide instructions included.
    target_link_options(${target} PRIVATE
      "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map")
  endif()
endfunction()

function(tl_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg SCALAR "DESTINATION;FOLDER" "DEFINITIONS;FILES;LIBRARIES;SYSTEM_LIBRARIES")
  if(NOT arg_FOLDER)
    set(arg_FOLDER "${PROJECT_BINARY_DIR}/plugins")
  endif()
  foreach(list copying sources shipped)
    set(${list} "")  # whatever the caller has of that name
  endforeach()
  cmake_path(ABSOLUTE_PATH arg_FOLDER BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

  _tl_add_plugin_library(${name}_baseline ${name})
  set(libraries ${name}_baseline)
  set(manifest_options --name ${name})
  foreach(library IN LISTS arg_SYSTEM_LIBRARIES)
    list(APPEND manifest_options --system-libraries ${library})
  endforeach()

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
  elseif(NOT arg_SCALAR AND CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    target_compile_definitions(${name}_baseline PRIVATE TL_VECTOR_BYTES=16)  # NEON
    target_compile_options(${name}_baseline PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wno-psabi>)  # notes on g++ 10
  endif()

  set(manifest "${arg_FOLDER}/${name}.json")
  set(made "${manifest}")
  set_property(GLOBAL PROPERTY "tl_source_of_${manifest}" "the plugin ${name}")
  foreach(item IN LISTS arg_FILES)
    if(TARGET ${item})
      # A shared library goes by the name that the loader asks for, and may need another that ships.
      set(copy "${arg_FOLDER}/$<TARGET_FILE_NAME:${item}>")
      if(NOT WIN32)
        set(copy "${arg_FOLDER}/$<TARGET_SONAME_FILE_NAME:${item}>")
        set_target_properties(${item} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")
      endif()
      list(APPEND copying COMMAND "${CMAKE_COMMAND}" -E copy_if_different "$<TARGET_FILE:${item}>" "${copy}")
    else()
      cmake_path(ABSOLUTE_PATH item)
      cmake_path(GET item FILENAME copy)
      set(copy "${arg_FOLDER}/${copy}")
      get_property(earlier GLOBAL PROPERTY "tl_source_of_${copy}")
      if(IS_DIRECTORY "${item}" OR (earlier AND NOT earlier STREQUAL item))
        message(FATAL_ERROR "tl_add_plugin: ${item} is a folder, or has the name of a manifest or another file in ${arg_FOLDER}")
      elseif(earlier)
        continue()  # another plugin ships it there already
      endif()
      set_property(GLOBAL PROPERTY "tl_source_of_${copy}" "${item}")
      list(APPEND made "${copy}")
      list(APPEND copying COMMAND "${CMAKE_COMMAND}" -E copy "${item}" "${copy}")
    endif()
    list(APPEND sources "${item}")
    list(APPEND shipped "${copy}")
  endforeach()

  add_custom_command(OUTPUT ${made}
    ${copying}
    COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} "$<TARGET_FILE:tl::host>"
      manifest "$<TARGET_FILE:${name}_baseline>" ${manifest_options} -o "${manifest}"
    DEPENDS tl::host ${libraries} ${sources}
    VERBATIM)
  add_custom_target(${name} ALL DEPENDS ${made})
  if(arg_DESTINATION)
    install(TARGETS ${libraries} LIBRARY DESTINATION "${arg_DESTINATION}")
    install(FILES "${manifest}" ${shipped} DESTINATION "${arg_DESTINATION}")
  endif()
endfunction()
