add_library(tl_fuzzed_parsers OBJECT parsers.cpp)
target_link_libraries(tl_fuzzed_parsers PUBLIC tl_commands)

add_executable(tl-fuzz-replay replay_test.cpp)
target_compile_definitions(tl-fuzz-replay PRIVATE TL_FUZZ_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")
target_link_libraries(tl-fuzz-replay PRIVATE tl_fuzzed_parsers tl_test_support)
add_test(NAME fuzz-inputs COMMAND tl-fuzz-replay)

# Only clang can link it: see scripts/fuzz.
add_executable(tl-fuzzer EXCLUDE_FROM_ALL fuzzer.cpp)
target_link_options(tl-fuzzer PRIVATE -fsanitize=fuzzer)
target_link_libraries(tl-fuzzer PRIVATE tl_fuzzed_parsers)
