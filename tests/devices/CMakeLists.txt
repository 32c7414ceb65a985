# One suite for every device. TL_TEST_DEVICE names it, and TL_TEST_PLUGINS says where it is.
add_library(tl_device_suite OBJECT agreement_test.cpp comparison.cpp fusion_test.cpp interface_test.cpp)
target_include_directories(tl_device_suite INTERFACE .)
target_link_libraries(tl_device_suite PUBLIC tl::files tl_test_support)
add_dependencies(tl_device_suite acme layers norms powers)

function(add_device_test name program device)
  string(JOIN ":" folders ${ARGN} "${TL_STANDARD_PLUGINS}" "${PROJECT_BINARY_DIR}/examples/plugins")
  add_test(NAME ${name} COMMAND ${program})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 3600
    ENVIRONMENT "TL_TEST_DEVICE=${device};TL_TEST_PLUGINS=${folders}")
endfunction()

set(vault_folder "${CMAKE_CURRENT_BINARY_DIR}/plugins")
tl_add_plugin(vault ../fixtures/vault.cpp SCALAR FOLDER "${vault_folder}")
target_compile_options(vault_baseline PRIVATE -O0)
add_executable(tl-vault-tests vault_test.cpp)
target_link_libraries(tl-vault-tests PRIVATE tl_device_suite)
add_dependencies(tl-vault-tests vault)
add_device_test(vault tl-vault-tests vault "${vault_folder}")
add_device_test(threads.vault "tl-vault-tests;--test-case=threads*" vault "${vault_folder}")
add_device_test(vault.baseline "tl-vault-tests;--no-skip;--test-case=the rarer*" vault "${vault_folder}")
set_property(TEST vault.baseline APPEND PROPERTY ENVIRONMENT TL_CPU=baseline)
if(NOT TL_INSTRUCTION_SETS)  # the interpreter rounds as the instruction set in use does
  set_property(TEST vault threads.vault APPEND PROPERTY ENVIRONMENT TL_CPU=baseline)
endif()
