find_package(doctest REQUIRED)
# The system's Python, since that is where Debian's NumPy and pytest are.
find_program(TL_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)

set(fixture_plugins "${CMAKE_CURRENT_BINARY_DIR}/plugins")
tl_add_plugin(plain_c fixtures/plain_c.c SCALAR FOLDER "${fixture_plugins}")
tl_add_plugin(stateful fixtures/stateful.cpp SCALAR FOLDER "${fixture_plugins}")

add_library(tl_accuracy_meter STATIC accuracy/measure.cpp accuracy/references.cpp)
target_link_libraries(tl_accuracy_meter PUBLIC tl::core)
add_executable(tl-accuracy accuracy/sweep.cpp)
target_link_libraries(tl-accuracy PRIVATE tl_accuracy_meter)
add_dependencies(tl-accuracy tl_standard_plugins)

add_executable(tl-tests
  accuracy/sample_test.cpp
  core/diagnostics_test.cpp
  core/files_test.cpp
  core/loading_test.cpp
  core/registry_test.cpp
  core/resources_test.cpp
  core/tape_test.cpp
  core/tensor_test.cpp
  main.cpp
  plugins/activations_test.cpp
  plugins/binary_test.cpp
  plugins/properties_test.cpp
  plugins/reduce_test.cpp
  plugins/unary_test.cpp
  sdk/convert_test.cpp
  sdk/custom_op_test.cpp
  sdk/formula_test.cpp
  support.cpp)
target_include_directories(tl-tests PRIVATE .)
target_compile_definitions(tl-tests PRIVATE
  TL_EXAMPLE_PLUGINS="${PROJECT_BINARY_DIR}/examples/plugins"
  TL_FIXTURE_PLUGINS="${fixture_plugins}")
# The tests take longer to optimise than to run.
target_compile_options(tl-tests PRIVATE -O0)
target_link_libraries(tl-tests PRIVATE doctest::doctest spdlog::spdlog tl::files tl_accuracy_meter)
add_dependencies(tl-tests tl_standard_plugins acme layers plain_c powers stateful vectors)

# A level that the processor lacks shows as skipped.
foreach(set baseline ${TL_INSTRUCTION_SETS})
  add_test(NAME unit.${set} COMMAND tl-tests)
  set_tests_properties(unit.${set} PROPERTIES ENVIRONMENT TL_CPU=${set} SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()

add_test(NAME host
  COMMAND "${TL_TEST_PYTHON}" -B -m pytest -q -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}/host")
set_tests_properties(host PROPERTIES ENVIRONMENT "TL_BUILD=${PROJECT_BINARY_DIR}" TIMEOUT 600)
