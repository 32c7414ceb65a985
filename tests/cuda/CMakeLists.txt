# The plugin's own objects and kernels, over an emulator in place of CUDA.
set(emulated_plugins "${CMAKE_CURRENT_BINARY_DIR}/emulated")
set(emulator_headers "${CMAKE_CURRENT_SOURCE_DIR}/emulator/include")

add_library(tl_emulator SHARED emulator/cublas.cpp emulator/nvrtc.cpp emulator/runtime.cpp emulator/threads.cpp)
target_include_directories(tl_emulator PUBLIC "${emulator_headers}" PRIVATE "${PROJECT_SOURCE_DIR}/plugins/cuda")
target_include_directories(tl_emulator SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(tl_emulator PRIVATE
  TL_HOST_COMPILER="${CMAKE_CXX_COMPILER}" TL_EMULATOR_HEADERS="${emulator_headers}")
target_link_libraries(tl_emulator PRIVATE CUDA::nvrtc tl::sdk ${CMAKE_DL_LIBS})

function(add_emulated_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "KERNELS;SOURCES")
  list(TRANSFORM arg_KERNELS REPLACE "(.+)" "#include \"\\1\"")
  string(JOIN "\n" text "#include <cuda_runtime.h>" ${arg_KERNELS})
  file(CONFIGURE OUTPUT ${name}_kernels.cpp CONTENT "${text}\n")
  add_library(emulated_${name} MODULE "${CMAKE_CURRENT_BINARY_DIR}/${name}_kernels.cpp" ${arg_SOURCES})
  # A misaligned access is an error on a GPU, so it must be one here.
  target_compile_options(emulated_${name} PRIVATE -O1 -fno-strict-aliasing -Wno-unknown-pragmas
    -fsanitize=alignment,signed-integer-overflow,integer-divide-by-zero -fsanitize-undefined-trap-on-error)
  target_link_libraries(emulated_${name} PRIVATE tl_emulator tl::sdk)
  set_target_properties(emulated_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY "${emulated_plugins}")
  add_dependencies(emulated_${name} tl-host)
  add_custom_command(TARGET emulated_${name} POST_BUILD
    COMMAND tl::host manifest "$<TARGET_FILE:emulated_${name}>" -o "${emulated_plugins}/${name}.json")
endfunction()

add_emulated_plugin(cuda KERNELS ${TL_CUDA_KERNELS} SOURCES $<TARGET_OBJECTS:tl_cuda_host>)
add_emulated_plugin(norms KERNELS "${PROJECT_SOURCE_DIR}/examples/rms_norm/rms_norm.cu"
  SOURCES "${PROJECT_SOURCE_DIR}/examples/rms_norm/rms_norm.cpp")
target_include_directories(emulated_cuda PRIVATE "${PROJECT_SOURCE_DIR}/plugins/gpu")
target_compile_definitions(emulated_norms PRIVATE HAS_CUDA=true)

add_library(tl_cuda_suite OBJECT capture_test.cpp card_test.cpp kernels_test.cpp)
target_include_directories(tl_cuda_suite SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(tl_cuda_suite PUBLIC tl_device_suite)

add_executable(tl-gpu-tests)
target_link_libraries(tl-gpu-tests PRIVATE CUDA::cudart_static tl_cuda_suite tl_device_suite)
add_dependencies(tl-gpu-tests cuda)
add_device_test(gpu tl-gpu-tests cuda)

add_executable(tl-emulated-gpu-tests emulator_test.cpp)
target_link_libraries(tl-emulated-gpu-tests PRIVATE tl_cuda_suite tl_device_suite tl_emulator ${CMAKE_DL_LIBS})
add_dependencies(tl-emulated-gpu-tests emulated_cuda emulated_norms)
# With no cache folder every kernel meets NVRTC, and no emulated one is left for a real card to find.
add_device_test(emulated-gpu tl-emulated-gpu-tests cuda "${emulated_plugins}")
set_property(TEST emulated-gpu APPEND PROPERTY ENVIRONMENT XDG_CACHE_HOME= HOME=)
set_tests_properties(emulated-gpu PROPERTIES COST 100)

add_executable(tl-cuda-library-tests libraries_test.cpp "${PROJECT_SOURCE_DIR}/plugins/cuda/libraries.cpp")
target_include_directories(tl-cuda-library-tests PRIVATE "${PROJECT_SOURCE_DIR}/plugins/cuda")
target_compile_definitions(tl-cuda-library-tests PRIVATE BOOST_DLL_USE_STD_FS)
target_link_libraries(tl-cuda-library-tests PRIVATE Boost::headers CUDA::toolkit tl_test_support ${CMAKE_DL_LIBS})
set_target_properties(tl-cuda-library-tests PROPERTIES BUILD_RPATH "${CUDAToolkit_LIBRARY_DIR}")
add_test(NAME cuda-libraries COMMAND tl-cuda-library-tests)

add_executable(tl-resident-host resident_host.cpp)
target_link_libraries(tl-resident-host PRIVATE tl_commands)
