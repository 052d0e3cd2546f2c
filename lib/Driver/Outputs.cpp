#include "Driver/Outputs.h"

#include "Driver/Depfile.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace fs = llvm::sys::fs;
using llvm::StringRef;

namespace kiln {

static bool isAnInput(const Context &context, const std::string &path) {
  std::vector<std::string> inputs = context.options.list(Option::With);
  llvm::append_range(inputs, context.options.list(Option::Link));
  for (const Input &input : context.request.inputs)
    if (!input.bytes)
      inputs.push_back(input.name);
  return fs::is_regular_file(path) &&
         llvm::any_of(inputs, [&](const std::string &input) {
           return fs::equivalent(input, path);
         });
}

llvm::Error checkNotAnInput(const Context &context, const std::string &path) {
  if (isAnInput(context, path))
    return failIn(
        path, "the output would overwrite this input; choose another with -o");
  return llvm::Error::success();
}

/// As `cp -p` does, it drops the set-ID bits if the owner is another.
static llvm::Error copyMode(const std::string &from, const std::string &to) {
  fs::file_status source;
  fs::file_status copy;
  if (fs::status(from, source) || fs::status(to, copy) ||
      !fs::is_regular_file(source) || !fs::is_regular_file(copy))
    return llvm::Error::success();
  bool hasSameOwner = source.getUser() == copy.getUser() &&
                      source.getGroup() == copy.getGroup();
  if (std::error_code error = fs::setPermissions(
          to,
          source.permissions() & (hasSameOwner ? fs::all_perms : fs::all_all)))
    return failIn(to, "cannot set the permissions: {0}", error.message());
  return llvm::Error::success();
}

static std::string pathOf(const Context &context, const OutputFile &file,
                          bool intoFolder) {
  StringRef output = context.options.text(Option::Output);
  if (intoFolder)
    return joinPath(output, file.stem + file.extension);
  if (!output.empty())
    return output.str();
  std::string path = file.shortStem + file.extension;
  return isAnInput(context, path) ? file.stem + file.extension : path;
}

llvm::Error writeOutputs(const Context &context,
                         llvm::ArrayRef<OutputFile> files,
                         const std::set<std::string> &prerequisites,
                         Result &result) {
  StringRef output = context.options.text(Option::Output);
  if (output.empty() && !context.request.writeByDefault)
    return llvm::Error::success();
  if (output == "-") {
    if (files.size() != 1 || context.request.scope != Scope::Whole)
      return wrongUsage("'-o -' is for a command that makes a single file");
    result.standardOutput = files[0].bytes;
    return llvm::Error::success();
  }
  bool discards = output == "/dev/null";
  bool intoFolder = !discards && (files.size() > 1 || output.ends_with("/") ||
                                  fs::is_directory(output));
  KILN_TRY(createFolders(intoFolder ? output
                                    : llvm::sys::path::parent_path(output)));

  FileTransaction transaction;
  auto add = [&](const std::string &path, const Blob &bytes,
                 bool executable) -> llvm::Error {
    KILN_TRY(checkNotAnInput(context, path));
    return transaction.add(path, bytes, executable);
  };
  std::vector<std::string> paths;
  std::set<std::string> distinct;
  for (const OutputFile &file : files) {
    StringRef path = paths.emplace_back(pathOf(context, file, intoFolder));
    if (!distinct.insert(path.str()).second)
      return failIn(path, "two inputs would both be written here; rename one");
    KILN_TRY(add(path.str(), file.bytes, file.executable));
    path.consume_back(llvm::sys::path::extension(path));
    for (const auto &[ending, bytes] : file.kept)
      if (!discards)
        KILN_TRY(add(path.str() + ending, bytes, false));
  }
  if (context.options.has(Option::Depfile))
    KILN_TRY(add(context.options.text(Option::Depfile).str(),
                 Blob(writeDepfile(paths, prerequisites)), false));
  KILN_TRY(transaction.commit());
  for (auto [file, path] : llvm::zip(files, paths)) {
    if (!file.modeFrom.empty())
      KILN_TRY(copyMode(file.modeFrom, path));
    for (size_t module : file.modules)
      result.report.modules[module].output = path;
  }
  result.written = std::move(paths);
  return llvm::Error::success();
}

} // namespace kiln
