# Plugins as the users of release 0.1.0 have them. That release's commit supplies the SDK and most
# of the sources, and its tl-host wrote the manifests in this folder. None of them may change.
set(commit 6fc49443f378b74193c616baf2991a46bf2e5e0e)
set(release "${CMAKE_CURRENT_BINARY_DIR}/release")
set(folder "${CMAKE_CURRENT_BINARY_DIR}/plugins")

if(NOT EXISTS "${release}")
  execute_process(COMMAND git archive -o "${release}.tar" ${commit} examples sdk tests/fixtures
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(problem "Testing the plugins of release 0.1.0 needs a git clone with its whole history")
    if(TL_WERROR)
      message(FATAL_ERROR "${problem}")
    endif()
    message(WARNING "${problem}, so those tests are left out")
    return()
  endif()
  file(ARCHIVE_EXTRACT INPUT "${release}.tar" DESTINATION "${release}")
endif()

add_executable(tl-release-tests release_test.cpp)
target_compile_definitions(tl-release-tests PRIVATE TL_RELEASED_PLUGINS="${folder}")
add_test(NAME release-0.1.0 COMMAND tl-release-tests)
target_link_libraries(tl-release-tests PRIVATE tl_test_support)

function(add_released_plugin name source)
  set(target released_${name})
  add_library(${target} MODULE "${source}")
  target_include_directories(${target} SYSTEM PRIVATE "${release}/sdk/include" "${TL_HIGHWAY_INCLUDE_DIR}")
  target_compile_definitions(${target} PRIVATE ${ARGN})
  # Its code cannot be changed to suit a later compiler's warnings.
  target_compile_options(${target} PRIVATE -O0 -w -ffp-contract=off)
  target_link_options(${target} PRIVATE
    "$<IF:$<PLATFORM_ID:Windows>,-static,LINKER:--version-script=${release}/sdk/cmake/exports.map>")
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY "${folder}" CXX_VISIBILITY_PRESET hidden)
  if(IS_ABSOLUTE "${source}")
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
  configure_file(${name}.json "${folder}/${name}.json" COPYONLY)
  add_dependencies(tl-release-tests ${target})
endfunction()

add_released_plugin(acme "${release}/examples/snake.cpp")
add_released_plugin(layers "${release}/examples/layers.cpp")
add_released_plugin(norms "${release}/examples/rms_norm/rms_norm.cpp" HAS_CUDA=false)
add_released_plugin(plain_c plain_c.c)
add_released_plugin(vault "${release}/tests/fixtures/vault.cpp")
add_released_plugin(vectors "${release}/examples/normalize.cpp")
add_released_plugin(wide wide.cpp)

# That release's vault asks an x86 builtin whether the processor has FMA, as every 64-bit Arm does.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
  target_compile_options(released_vault PRIVATE "-D__builtin_cpu_supports(feature)=true")
endif()
