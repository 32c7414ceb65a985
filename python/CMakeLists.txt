find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS
  src/arrays.cpp src/dlpack.cpp src/errors.cpp src/module.cpp src/op.cpp src/tensor.cpp)
target_link_libraries(_core PRIVATE Python::NumPy tl::core)
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
# g++ 12 raises this falsely inside std::optional.
target_compile_options(_core PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
set_target_properties(_core PROPERTIES UNITY_BUILD ON)
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # for the linter

install(TARGETS _core LIBRARY DESTINATION .)
# So that a plugin's author needs only the package.
install(DIRECTORY "${TL_HIGHWAY_INCLUDE_DIR}/hwy" DESTINATION include PATTERN contrib EXCLUDE PATTERN tests EXCLUDE)
