if(NOT TL_HEADER_ONLY_FOLDER)
  find_package(doctest REQUIRED)
endif()

set(fixture_plugins "${CMAKE_CURRENT_BINARY_DIR}/plugins")
set(fixture_libraries "${CMAKE_CURRENT_BINARY_DIR}/libraries")
add_subdirectory(abi)
add_subdirectory(faults)
add_subdirectory(fixtures)

add_library(tl_accuracy_meter STATIC accuracy/measure.cpp accuracy/references.cpp)
target_link_libraries(tl_accuracy_meter PUBLIC tl::core)
if(MINGW)
  target_sources(tl_accuracy_meter PRIVATE accuracy/mingw.cpp)
  target_link_libraries(tl_accuracy_meter PRIVATE quadmath)
endif()
add_executable(tl-accuracy accuracy/sweep.cpp)
target_link_libraries(tl-accuracy PRIVATE tl_accuracy_meter)
add_dependencies(tl-accuracy tl_standard_plugins)

add_library(tl_test_support STATIC main.cpp plugins/samples.cpp random_program.cpp support.cpp)
target_include_directories(tl_test_support PUBLIC .)
target_compile_definitions(tl_test_support PUBLIC
  TL_EXAMPLE_PLUGINS="${PROJECT_BINARY_DIR}/examples/plugins"
  TL_FIXTURE_LIBRARIES="${fixture_libraries}"
  TL_FIXTURE_PLUGINS="${fixture_plugins}"
  TL_LIBRARY_SUFFIX="${CMAKE_SHARED_MODULE_SUFFIX}"
  TL_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
# The tests take longer to optimise than to run.
target_compile_options(tl_test_support PUBLIC -O0)
target_link_libraries(tl_test_support PUBLIC doctest::doctest tl::core)
add_dependencies(tl_test_support tl_standard_plugins)

add_executable(tl-tests
  abi/versions_test.cpp
  accuracy/sample_test.cpp
  core/control_flow_test.cpp
  core/cores_test.cpp
  core/creation_test.cpp
  core/diagnostics_test.cpp
  core/engine_test.cpp
  core/files_test.cpp
  core/fusion_test.cpp
  core/gradients_test.cpp
  core/graph_test.cpp
  core/loading_test.cpp
  core/prepared_test.cpp
  core/registry_test.cpp
  core/resources_test.cpp
  core/shapes_only_test.cpp
  core/snapshots_test.cpp
  core/tape_test.cpp
  core/tensor_test.cpp
  plugins/activations_test.cpp
  plugins/binary_test.cpp
  plugins/indexing_test.cpp
  plugins/linalg_test.cpp
  plugins/properties_test.cpp
  plugins/reduce_test.cpp
  plugins/shape_test.cpp
  plugins/softmax_test.cpp
  plugins/unary_test.cpp
  sdk/convert_test.cpp
  sdk/custom_op_test.cpp
  sdk/formula_test.cpp
  sdk/transform_test.cpp)
target_compile_definitions(tl-tests PRIVATE TL_NPZ=$<BOOL:${TL_NPZ}>)
target_compile_options(tl-tests PRIVATE $<$<PLATFORM_ID:Windows>:-Wa,-mbig-obj>)
target_link_libraries(tl-tests PRIVATE spdlog::spdlog tl::files tl::graph tl_accuracy_meter tl_blas tl_test_support)
add_dependencies(tl-tests acme layers powers tl_fixtures vectors)

# On its own, so that the TSan preset builds nothing else.
add_executable(tl-thread-tests core/other_threads_test.cpp core/reload_test.cpp core/threads_test.cpp)
add_dependencies(tl-thread-tests version1 version2)
target_link_libraries(tl-thread-tests PRIVATE tl_test_support)
add_test(NAME threads COMMAND tl-thread-tests)

if(CMAKE_CROSSCOMPILING)  # qemu itself aborts if a forked child starts a thread
  set(unit_options "--test-case-exclude=*forked child")
endif()
# A level that the processor lacks shows as skipped.
foreach(set baseline ${TL_INSTRUCTION_SETS})
  add_test(NAME unit.${set} COMMAND tl-tests ${unit_options})
  set_tests_properties(unit.${set} PROPERTIES ENVIRONMENT TL_CPU=${set} SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()

if(CMAKE_CROSSCOMPILING)
  # qemu cannot follow `check` into its child processes.
  if(WIN32)
    add_test(NAME check.standard COMMAND tl-host check "${TL_STANDARD_PLUGINS}")
    add_test(NAME check.examples COMMAND tl-host check "${PROJECT_BINARY_DIR}/examples/plugins")
    set(odd_folder "${CMAKE_CURRENT_BINARY_DIR}/földer ж")
    add_custom_command(TARGET tl-tests POST_BUILD COMMAND "${CMAKE_COMMAND}" -E copy_directory faults/crash "${odd_folder}" VERBATIM)
    add_dependencies(tl-tests crash)
    add_test(NAME check.crash COMMAND tl-host check "${odd_folder}")
    add_test(NAME check.hang COMMAND tl-host check "${CMAKE_CURRENT_BINARY_DIR}/faults/hang" --seconds 5)
    set_tests_properties(check.hang PROPERTIES PASS_REGULAR_EXPRESSION "hang.general: hang: .*findings: 1")
    set_tests_properties(check.crash PROPERTIES PASS_REGULAR_EXPRESSION "crash.general: crash: .*findings: 1")
  endif()
  return()
endif()

# It measures glibc's heap, which a sanitizer replaces.
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  add_executable(tl-scale-tests core/counts_test.cpp core/scale_test.cpp)
  target_link_libraries(tl-scale-tests PRIVATE tl_test_support)
  add_test(NAME scale COMMAND tl-scale-tests)
  # Blocks in glibc's per-thread caches would count as in use.
  set_tests_properties(scale PROPERTIES ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
endif()

# The system's Python, since that is where Debian's NumPy and pytest are.
find_program(TL_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)
add_test(NAME host
  COMMAND "${TL_TEST_PYTHON}" -B -m pytest -q --tb=short -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}/host")
set_tests_properties(host PROPERTIES ENVIRONMENT "TL_BUILD=${PROJECT_BINARY_DIR};TL_BUILD_TYPE=${CMAKE_BUILD_TYPE}" TIMEOUT 600)
if(TL_ONNX)  # Debian's onnx is too old for these, so scripts/test installs one
  set(TL_ONNX_PYTHON "${PROJECT_SOURCE_DIR}/.venv/bin/python" CACHE FILEPATH "A Python with onnx 1.21, pytest and safetensors")
  add_test(NAME onnx
    COMMAND "${TL_ONNX_PYTHON}" -B -m pytest -q --tb=short -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}/onnx")
  set_tests_properties(onnx PROPERTIES ENVIRONMENT "TL_BUILD=${PROJECT_BINARY_DIR};TL_BUILD_TYPE=${CMAKE_BUILD_TYPE}" TIMEOUT 600)
endif()

add_subdirectory(devices)
add_subdirectory(fuzz)
if(TL_HAS_CUDA)
  add_subdirectory(cuda)
endif()
if(TL_HAS_WGPU)
  add_subdirectory(wgpu)
endif()
