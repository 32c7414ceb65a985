cmake_minimum_required(VERSION 3.22)
project(fetched CXX)

include(FetchContent)
FetchContent_Declare(tl GIT_REPOSITORY "${TL_URL}" GIT_TAG main)
FetchContent_MakeAvailable(tl)

tl_add_plugin(acme ../snake.cpp)

add_executable(embed ../embed.cpp)
target_link_libraries(embed PRIVATE tl::core)
