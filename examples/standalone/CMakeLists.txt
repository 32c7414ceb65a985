cmake_minimum_required(VERSION 3.22)
project(standalone CXX)

find_package(tl REQUIRED COMPONENTS core)

tl_add_plugin(acme ../snake.cpp)

add_executable(embed ../embed.cpp)
target_link_libraries(embed PRIVATE tl::core)
