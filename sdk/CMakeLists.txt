# Only Highway's headers are used: a plugin links no library of it.
find_path(TL_HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)

add_library(tl_sdk INTERFACE)
add_library(tl::sdk ALIAS tl_sdk)
target_include_directories(tl_sdk ${TL_HEADERS_ARE} INTERFACE include)
target_include_directories(tl_sdk SYSTEM INTERFACE "${TL_HIGHWAY_INCLUDE_DIR}")
target_compile_features(tl_sdk INTERFACE cxx_std_20)
# The vector math counts its roundings, so the compiler must not merge any.
target_compile_options(tl_sdk INTERFACE $<$<COMPILE_LANGUAGE:C,CXX>:-ffp-contract=off>)
if(CMAKE_VERSION VERSION_LESS 3.25.2)  # which is the first to know that nvcc has C++20
  target_compile_options(tl_sdk INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
endif()

include(cmake/tl_add_plugin.cmake)
