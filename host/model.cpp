#include "model.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/dll/shared_library.hpp>

#include "system.hpp"

namespace tl::host {

bool is_model_file(const std::string& argument) { return boost::iends_with(argument, ".onnx"); }

/// The reader is a module, since linking protobuf would slow the start of every command.
onnx::Model read_model(const std::string& path) {
  const auto module = this_program().parent_path().parent_path() / TL_ONNX_READER;
  if (!std::filesystem::exists(module)) {
    fail(ErrorKind::not_found, "this tl-host has no ONNX reader at ", module.string(),
         "; build it with TL_ONNX=ON");
  }
  const boost::dll::shared_library reader(module, boost::dll::load_mode::rtld_now);
  onnx::Model model;
  reader.get<decltype(tl_read_onnx)>("tl_read_onnx")(path_from_utf8(path), model);
  return model;
}

}  // namespace tl::host
