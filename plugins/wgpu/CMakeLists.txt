file(GLOB shaders CONFIGURE_DEPENDS shaders/*.wgsl)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shaders})
foreach(shader IN LISTS shaders)
  file(READ ${shader} text)
  cmake_path(GET shader STEM name)
  string(APPEND entries "const char* const ${name} = R\"wgsl(${text})wgsl\";\n")
endforeach()
configure_file(shaders.cpp.in shaders.cpp @ONLY)

# The linker must not search the library's own folder, where conda keeps another libstdc++.
set(library "${CMAKE_CURRENT_BINARY_DIR}/libwgpu_native.so")
configure_file("${WGPU_LIBRARY}" "${library}" COPYONLY)
add_library(tl_wgpu_native SHARED IMPORTED)
set_target_properties(tl_wgpu_native PROPERTIES IMPORTED_LOCATION "${library}" IMPORTED_NO_SONAME ON
  INTERFACE_INCLUDE_DIRECTORIES "${WGPU_INCLUDE_DIR}")

tl_add_plugin(wgpu
  adapters.cpp backend.cpp context.cpp elementwise.cpp gather.cpp library.cpp products.cpp program.cpp
  queue.cpp reduce.cpp scatter.cpp shader.cpp softmax.cpp survive.cpp wgpu.cpp "${CMAKE_CURRENT_BINARY_DIR}/shaders.cpp"
  SCALAR ${installing}
  DEFINITIONS TL_STANDARD_VERSION="${PROJECT_VERSION}"
  LIBRARIES fmt::fmt-header-only Threads::Threads tl_wgpu_native ${CMAKE_DL_LIBS}
  FILES "${library}")
target_include_directories(wgpu_baseline PRIVATE .)
set_target_properties(wgpu_baseline PROPERTIES UNITY_BUILD ${TL_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)
