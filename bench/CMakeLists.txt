add_executable(tl-bench-calls calls.cpp)
target_link_libraries(tl-bench-calls PRIVATE tl::core)
add_dependencies(tl-bench-calls tl_standard_plugins)
