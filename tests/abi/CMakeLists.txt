add_library(tl_abi_layout OBJECT layout.c layout.cpp)
target_include_directories(tl_abi_layout PRIVATE "${PROJECT_SOURCE_DIR}/sdk/include")
set_target_properties(tl_abi_layout PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF CXX_STANDARD 11)

tl_add_plugin(plain_c v1/plain_c.c SCALAR FOLDER "${fixture_plugins}")
tl_add_plugin(future future.c SCALAR FOLDER "${fixture_plugins}" DEFINITIONS DEMANDING=0)
tl_add_plugin(demanding future.c SCALAR FOLDER "${fixture_plugins}" DEFINITIONS DEMANDING=1)

add_subdirectory(v1)
