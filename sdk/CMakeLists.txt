# Only Highway's headers are used: a plugin links no library of it.
find_path(TL_HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)

add_library(tl_sdk INTERFACE)
add_library(tl::sdk ALIAS tl_sdk)
set_target_properties(tl_sdk PROPERTIES EXPORT_NAME sdk)
target_include_directories(tl_sdk ${TL_HEADERS_ARE} INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_include_directories(tl_sdk SYSTEM INTERFACE "$<BUILD_INTERFACE:${TL_HIGHWAY_INCLUDE_DIR}>")
target_compile_features(tl_sdk INTERFACE cxx_std_20)
# The vector math counts its roundings, so the compiler must not merge any.
target_compile_options(tl_sdk INTERFACE $<$<COMPILE_LANGUAGE:C,CXX>:-ffp-contract=off>)

include(cmake/tl_add_plugin.cmake)
