# wgpu-native and its two headers. scripts/test installs them in .wgpu; WGPU_ROOT names another prefix.

find_path(WGPU_INCLUDE_DIR wgpu.h HINTS "${PROJECT_SOURCE_DIR}/.wgpu/include" PATH_SUFFIXES webgpu)
find_library(WGPU_LIBRARY wgpu_native HINTS "${PROJECT_SOURCE_DIR}/.wgpu/lib")
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(WGPU REQUIRED_VARS WGPU_LIBRARY WGPU_INCLUDE_DIR)
