# The installed tree, its CMake package, and the archives. The plugins install themselves.

include(CMakePackageConfigHelpers)
set(package_folder lib/cmake/tl)

# Apart, so that a plugin's author needs none of the libraries that an embedder links.
install(TARGETS tl_sdk tl-host EXPORT tl-sdk INCLUDES DESTINATION include)
install(TARGETS tl_core tl_graph EXPORT tl-core ARCHIVE DESTINATION lib)
install(TARGETS tl_files EXPORT tl-files ARCHIVE DESTINATION lib)
if(TL_ONNX)
  install(TARGETS tl_onnx tl_onnx_ops EXPORT tl-onnx ARCHIVE DESTINATION lib)
  install(EXPORT tl-onnx NAMESPACE tl:: DESTINATION ${package_folder})
  install(TARGETS tl_onnx_module LIBRARY DESTINATION lib/tl)
endif()
foreach(part sdk core files)
  install(EXPORT tl-${part} NAMESPACE tl:: DESTINATION ${package_folder})
endforeach()
install(DIRECTORY sdk/include/ core/include/ DESTINATION include)
install(DIRECTORY docs examples DESTINATION share/doc/tl)
install(FILES CHANGELOG.md LICENSE README.md DESTINATION share/doc/tl)
# What the manual links to.
install(DIRECTORY manifests DESTINATION share/doc/tl)
install(FILES scripts/packages.sh DESTINATION share/doc/tl/scripts)
install(FILES sdk/include/tl/abi.h sdk/include/tl/op_schema.hpp DESTINATION share/doc/tl/sdk/include/tl)

configure_package_config_file(cmake/tl-config.cmake.in tl-config.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS TL_INSTALLED_PLUGINS)
write_basic_package_version_file(tl-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/tl-config.cmake" "${PROJECT_BINARY_DIR}/tl-config-version.cmake"
  sdk/cmake/exports.map sdk/cmake/tl_add_plugin.cmake DESTINATION ${package_folder})

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The tl project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Tensor operators as plugins: the host, the SDK and the library")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libfmt-dev, libhwy-dev, liblzma-dev, libspdlog-dev, libzip-dev, pkgconf")
if(TL_BLAS)  # left to itself, apt would choose the flavour that starts threads of its own
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libopenblas0-openmp")
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake, g++")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libonnx-dev, libprotobuf-dev")
include(CPack)
