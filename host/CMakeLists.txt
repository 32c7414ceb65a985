add_library(tl_commands STATIC
  bench.cpp
  command_line.cpp
  describe.cpp
  job.cpp
  language/evaluate.cpp
  language/lexer.cpp
  language/literal.cpp
  language/numbers.cpp
  language/parser.cpp
  list.cpp
  manifest.cpp
  run.cpp
  search_path.cpp)
target_include_directories(tl_commands INTERFACE .)
target_compile_definitions(tl_commands PRIVATE BOOST_DLL_USE_STD_FS TL_VERSION="${PROJECT_VERSION}")
target_link_libraries(tl_commands
  PUBLIC tl::files
  PRIVATE Boost::headers CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(tl-host main.cpp)
add_executable(tl::host ALIAS tl-host)
target_link_libraries(tl-host PRIVATE tl_commands)
