#include "Launcher/IrWatch.h"

#include "Support/Temporaries.h"
#include "UserFiles/Depfile.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"

#include <poll.h>
#include <sys/inotify.h>

using llvm::StringRef;

namespace kiln {

StringRef IrWatch::obstacle(llvm::ArrayRef<std::string> words,
                            unsigned clangVersion) {
  if (clangVersion < 18)
    return "clang writes its IR down only from version 18 on";
  for (StringRef word : words) {
    if (word == "-dependency-file")
      return "the job writes a depfile";
    // LLVM's options may have two dashes.
    StringRef name = word.ltrim('-');
    if (name.size() < word.size() &&
        (name.starts_with("print-") || name.starts_with("filter-") ||
         name.starts_with("ir-dump") || name == "disable-llvm-passes"))
      return "the job has options of its own for LLVM's passes";
  }
  return "";
}

llvm::Expected<IrWatch> IrWatch::create(StringRef parent) {
  IrWatch made;
  llvm::ErrorOr<std::string> folder = createUniqueFolder(parent, "ir");
  if (!folder)
    return cannotCreateFolderIn(parent, folder.getError());
  made.folder = *folder;
  made.events = Descriptor(::inotify_init1(IN_CLOEXEC));
  if (!made.events || ::inotify_add_watch(made.events.get(), folder->c_str(),
                                          IN_CLOSE_WRITE) < 0)
    return fail("inotify failed: {0}", lastError());
  KILN_ASSIGN(made.headers, createMemoryFile());
  return made;
}

llvm::Expected<Tool> IrWatch::start(Command command) {
  // Above -O0, that pass is among the first, and runs once.
  command.arguments.insert(
      command.arguments.end(),
      {"-mllvm", "-print-before=annotation2metadata", "-mllvm",
       "-ir-dump-directory=" + folder, "-dependency-file",
       descriptorPath(firstProgramFile), "-MT", "x", "-sys-header-deps"});
  KILN_ASSIGN(Pipe pipe, Pipe::create());
  lifeline = std::move(pipe.readEnd);
  return Tool::start(command, {headers.get(), pipe.writeEnd.get()});
}

/// Inline assembly holds its offset in the sources, for messages. That moves
/// with every edit, so it is left out.
static Digest digestOfIr(StringRef ir) {
  constexpr StringRef mark = "!srcloc ";
  llvm::DenseSet<StringRef> places;
  for (size_t at = ir.find(mark); at != StringRef::npos;
       at = ir.find(mark, at + 1)) {
    StringRef node = ir.substr(at + mark.size());
    places.insert(node.take_front(node.find_first_not_of("0123456789", 1)));
  }
  std::string kept;
  kept.reserve(ir.size());
  for (StringRef line : llvm::split(ir, '\n'))
    if (!line.starts_with("!") || !places.contains(line.split(' ').first))
      (kept += line) += '\n';
  return Digest::of(kept);
}

std::optional<Digest> IrWatch::waitForIr() {
  pollfd sources[] = {{events.get(), POLLIN}, {lifeline.get(), POLLIN}};
  llvm::sys::RetryAfterSignal(-1, ::poll, &sources[0], 2, -1);
  Words names = listFolder(folder);
  if (!(sources[0].revents & POLLIN) || names.size() != 1)
    return std::nullopt;
  std::string path = joinPath(folder, names[0]);
  std::optional<Blob> ir = llvm::expectedToOptional(mapFile(path));
  // A file that stayed would count as an output that the cache lacks.
  std::ignore = llvm::sys::fs::remove(path);
  return ir ? std::optional(digestOfIr(ir->str())) : std::nullopt;
}

std::vector<FileRead>
IrWatch::withoutSources(std::vector<FileRead> files) const {
  llvm::StringSet<> sources;
  for (const std::string &name :
       parseDepfile(readAll(headers.get()).value_or("")))
    sources.insert(realPath(name));
  std::erase_if(files, [&](const FileRead &file) {
    return file.kind > FileRead::Program ||
           sources.contains(realPath(file.path));
  });
  return files;
}

std::pair<StringRef, StringRef> splitOffCount(StringRef log) {
  StringRef last = log.substr(log.rtrim('\n').rfind('\n') + 1);
  if (last.empty() || !llvm::isDigit(last[0]) || !last.contains(" generated"))
    return {log, ""};
  return {log.drop_back(last.size()), last};
}

std::string gistOf(StringRef log) {
  std::string gist = splitOffCount(log).first.str();
  std::erase_if(gist, [](char c) { return c == ' ' || llvm::isDigit(c); });
  return gist;
}

} // namespace kiln
