# For a cross build, which can use the libraries' headers but not what was compiled of them.
# TL_HEADER_ONLY_FOLDER holds those headers, and none of the build machine's own.

set(TL_HIGHWAY_INCLUDE_DIR "${TL_HEADER_ONLY_FOLDER}")
foreach(target Boost::headers CLI11::CLI11 doctest::doctest fmt::fmt nlohmann_json::nlohmann_json spdlog::spdlog)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE "${TL_HEADER_ONLY_FOLDER}")
endforeach()
target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)
target_compile_definitions(spdlog::spdlog INTERFACE SPDLOG_FMT_EXTERNAL)
