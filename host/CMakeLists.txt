add_executable(tl-host
  bench.cpp
  describe.cpp
  job.cpp
  language/evaluate.cpp
  language/lexer.cpp
  language/literal.cpp
  language/numbers.cpp
  language/parser.cpp
  list.cpp
  main.cpp
  manifest.cpp
  run.cpp
  search_path.cpp)
add_executable(tl::host ALIAS tl-host)
target_compile_definitions(tl-host PRIVATE BOOST_DLL_USE_STD_FS TL_VERSION="${PROJECT_VERSION}")
target_link_libraries(tl-host
  PRIVATE tl::files Boost::headers CLI11::CLI11 nlohmann_json::nlohmann_json)
