# Each plugin is in a folder of its own name, for tests/host/test_check.py.
set(faults
  sound surrogate impure kinked sampled
  inference error gradient nan_gradient failed_backward strides scalar empty overrun underrun unwritten
  inputs repeat shared_buffer ranges leak crash quits hang unguessable wrong_sample
  hang_at_exit large_gradient masked_gradient optional forgotten_dtype nan_index short_input
  tail device drift exports dependency search_path)
foreach(fault IN LISTS faults)
  tl_add_plugin(${fault} faults.c SCALAR FOLDER ${fault} DEFINITIONS FAULT=${fault})
  set_target_properties(${fault}_baseline PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endforeach()
tl_add_plugin(instruction_set faults.c FOLDER instruction_set DEFINITIONS FAULT=instruction_set)
tl_add_plugin(numerical numerical.cpp SCALAR FOLDER numerical)
target_compile_options(numerical_baseline PRIVATE $<IF:$<CONFIG:Release>,-O1,-O0>)

if(TL_SYSTEM STREQUAL "linux" AND NOT CMAKE_CROSSCOMPILING)
  find_package(ZLIB REQUIRED)
  target_link_libraries(dependency_baseline PRIVATE -Wl,--no-as-needed ZLIB::ZLIB)
  set_target_properties(exports_baseline PROPERTIES LINK_OPTIONS "")
  set_target_properties(search_path_baseline PROPERTIES INSTALL_RPATH /home/author/lib)
endif()
