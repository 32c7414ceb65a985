add_library(tl_faulty_driver MODULE faulty_driver.c)
target_link_libraries(tl_faulty_driver PRIVATE ${CMAKE_DL_LIBS})
set(drivers "${CMAKE_CURRENT_BINARY_DIR}/faulty_driver.json" "${CMAKE_CURRENT_BINARY_DIR}/twin.json")
foreach(driver IN LISTS drivers)
  file(GENERATE OUTPUT "${driver}" CONTENT [[{"file_format_version": "1.0.0",
    "ICD": {"library_path": "$<TARGET_FILE:tl_faulty_driver>", "api_version": "1.1.0"}}]])
endforeach()

add_executable(tl-wgpu-tests kernels_test.cpp limits_test.cpp math_test.cpp)
target_link_libraries(tl-wgpu-tests PRIVATE tl_accuracy_meter tl_device_suite)
add_dependencies(tl-wgpu-tests tl_faulty_driver wgpu)
add_device_test(wgpu tl-wgpu-tests wgpu)
add_device_test(wgpu.faulty "tl-wgpu-tests;--no-skip;--test-case=a lost device*,to moves*" wgpu)
list(JOIN drivers : two_adapters)
set_property(TEST wgpu.faulty APPEND PROPERTY ENVIRONMENT "VK_ICD_FILENAMES=${two_adapters}")
# Mesa complains if there is no such folder.
set_property(TEST wgpu wgpu.faulty APPEND PROPERTY ENVIRONMENT "XDG_RUNTIME_DIR=${CMAKE_CURRENT_BINARY_DIR}")
