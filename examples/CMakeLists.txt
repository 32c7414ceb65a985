set(folder "${CMAKE_CURRENT_BINARY_DIR}/plugins")
tl_add_plugin(acme snake.cpp FOLDER "${folder}")
tl_add_plugin(layers layers.cpp FOLDER "${folder}")
tl_add_plugin(vectors normalize.cpp SCALAR FOLDER "${folder}")
tl_add_plugin(powers cube.c SCALAR FOLDER "${folder}")
set_target_properties(powers_baseline PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)

add_executable(tl-embed-example embed.cpp)
target_link_libraries(tl-embed-example PRIVATE tl::core)
