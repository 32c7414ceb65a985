cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 80 90)  # your cards
project(norms CXX CUDA)

find_package(tl REQUIRED)
tl_add_plugin(norms rms_norm.cpp rms_norm.cu SCALAR DEFINITIONS HAS_CUDA=true)  # the example's own macro
