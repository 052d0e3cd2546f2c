#include "Launcher/Tool.h"

#include "llvm/Support/Program.h"

#include <fcntl.h>
#include <unistd.h>

using llvm::StringRef;

namespace kiln {

/// This process's variables, with `changes`, each "NAME=value", in their place.
static Words environmentWith(llvm::ArrayRef<std::string> changes) {
  Words entries = changes;
  for (char **entry = environ; *entry; ++entry)
    if (llvm::none_of(changes, [&](StringRef change) {
          return change.split('=').first == StringRef(*entry).split('=').first;
        }))
      entries.emplace_back(*entry);
  return entries;
}

llvm::Expected<int> runInForeground(llvm::ArrayRef<std::string> words,
                                    llvm::ArrayRef<std::string> changes) {
  Words environment = environmentWith(changes);
  std::string problem;
  int status = llvm::sys::ExecuteAndWait(
      words[0], llvm::to_vector_of<StringRef>(words),
      llvm::to_vector_of<StringRef>(environment), {}, 0, 0, &problem);
  if (status < 0)
    return failIn(words[0], "{0}", problem);
  return status;
}

void Printed::show() const {
  llvm::errs() << errors;
  llvm::outs() << out;
}

Command Tool::command(Words words, llvm::ArrayRef<std::string> changes) {
  return {std::move(words), environmentWith(changes), /*ownGroup=*/false};
}

llvm::Expected<Tool> Tool::start(const Command &command,
                                 llvm::ArrayRef<int> files) {
  KILN_ASSIGN(Descriptor out, createMemoryFile());
  KILN_ASSIGN(Descriptor errors, createMemoryFile());
  std::vector<int> descriptors = {-1, out.get(), errors.get()};
  llvm::append_range(descriptors, files);
  KILN_ASSIGN(Process process, Process::start(command, descriptors));
  return Tool(std::move(process), std::move(out), std::move(errors));
}

Printed Tool::printed() const {
  return {readAll(out.get()).value_or(""), readAll(errors.get()).value_or("")};
}

llvm::Expected<Pipe> Pipe::create() {
  int ends[2];
  if (::pipe2(ends, O_CLOEXEC) != 0)
    return fail("cannot create a pipe: {0}", lastError());
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

} // namespace kiln
