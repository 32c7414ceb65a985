cmake_minimum_required(VERSION 3.22)
project(my_op C)

find_package(tl REQUIRED)
tl_add_plugin(my_op my_op.c SCALAR)
