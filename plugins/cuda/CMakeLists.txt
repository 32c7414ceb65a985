# What generated kernels include, as text in the plugin.
set(headers device/elements.cuh device/elementwise.cuh ../gpu/fault.hpp device/intrinsics.cuh
  device/report.cuh device/standard.cuh ../../sdk/include/tl/math/complex.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
foreach(header IN LISTS headers)
  file(READ ${header} text)
  cmake_path(GET header FILENAME name)
  string(APPEND entries "{\"${name}\", R\"header(${text})header\"},\n")
endforeach()
configure_file(headers.cpp.in headers.cpp @ONLY)

# The tests link this with other kernels and libraries, to run it without a card.
add_library(tl_cuda_host OBJECT
  card.cpp compiler.cpp context.cpp cuda.cpp disk_cache.cpp faults.cpp generated.cpp products.cpp
  source.cpp "${CMAKE_CURRENT_BINARY_DIR}/headers.cpp")
target_include_directories(tl_cuda_host PUBLIC .)
target_include_directories(tl_cuda_host SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(tl_cuda_host PRIVATE TL_STANDARD_VERSION="${PROJECT_VERSION}")
target_link_libraries(tl_cuda_host PUBLIC tl::sdk PRIVATE Boost::headers fmt::fmt-header-only)
set_target_properties(tl_cuda_host PROPERTIES CXX_VISIBILITY_PRESET hidden UNITY_BUILD ${TL_UNITY_BUILD}
  UNITY_BUILD_BATCH_SIZE 0)

set(kernels copy.cu gather.cu integer_products.cu reduce.cu scatter.cu softmax.cu sort.cu)
list(TRANSFORM kernels PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
set(TL_CUDA_KERNELS ${kernels} CACHE INTERNAL "")

tl_add_plugin(cuda libraries.cpp ${kernels} SCALAR ${installing}
  DEFINITIONS BOOST_DLL_USE_STD_FS
  LIBRARIES tl_cuda_host Boost::headers ${CMAKE_DL_LIBS})
# As on the CPU, only the code says where a product and a sum share a rounding.
target_compile_options(cuda_baseline PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
target_include_directories(cuda_baseline PRIVATE device ../gpu)
# Where it finds NVRTC and cuBLAS, if they are not on the system's path.
set_property(TARGET cuda_baseline APPEND PROPERTY INSTALL_RPATH "${CUDAToolkit_LIBRARY_DIR}")
