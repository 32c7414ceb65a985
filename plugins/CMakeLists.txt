add_library(tl_blas INTERFACE)
target_compile_definitions(tl_blas INTERFACE TL_BLAS=$<BOOL:${TL_BLAS}>)
set(blas_libraries "")
if(TL_BLAS)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  # oneDNN's own CMake package asks for OpenCL's headers.
  find_library(TL_DNNL_LIBRARY dnnl REQUIRED)
  # Only OpenBLAS's OpenMP flavour can be kept to one thread without affecting the rest of a program.
  find_library(TL_OPENBLAS_LIBRARY openblas PATH_SUFFIXES openblas-openmp REQUIRED)
  find_path(TL_OPENBLAS_INCLUDE_DIR openblas_config.h PATH_SUFFIXES openblas-openmp openblas REQUIRED)
  target_include_directories(tl_blas SYSTEM INTERFACE "${TL_OPENBLAS_INCLUDE_DIR}")
  target_link_libraries(tl_blas
    INTERFACE "${TL_DNNL_LIBRARY}" "${TL_OPENBLAS_LIBRARY}" OpenMP::OpenMP_CXX)
  set(blas_libraries libdnnl libgomp libopenblas)
endif()

if(TL_INSTALL)
  set(installing DESTINATION "${TL_INSTALLED_PLUGINS}")
endif()

add_custom_target(tl_standard_plugins)
function(add_standard_plugin name)
  tl_add_plugin(${name} ${name}/${name}.cpp ${ARGN} ${installing}
    DEFINITIONS TL_STANDARD_VERSION="${PROJECT_VERSION}")
  add_dependencies(tl_standard_plugins ${name})
endfunction()

add_standard_plugin(activations)
add_standard_plugin(binary)
add_standard_plugin(indexing)
add_standard_plugin(linalg LIBRARIES tl_blas SYSTEM_LIBRARIES ${blas_libraries})
add_standard_plugin(reduce)
add_standard_plugin(shape SCALAR)
add_standard_plugin(unary)

if(TL_BLAS)  # Debian keeps each flavour in a folder of its own
  cmake_path(GET TL_OPENBLAS_LIBRARY PARENT_PATH openblas_folder)
  foreach(set baseline ${TL_INSTRUCTION_SETS})
    if(TARGET linalg_${set})
      set_property(TARGET linalg_${set} APPEND PROPERTY INSTALL_RPATH "${openblas_folder}")
    endif()
  endforeach()
endif()
if(TL_HAS_CUDA)
  add_subdirectory(cuda)
endif()
if(TL_HAS_WGPU)
  add_subdirectory(wgpu)
endif()
