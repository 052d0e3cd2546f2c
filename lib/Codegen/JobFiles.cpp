#include "Codegen/JobFiles.h"

#include "Watch/Watch.h"

#include "llvm/ADT/StringExtras.h"

#include <unistd.h>

namespace kiln {

static std::optional<FileWatch> ownWatch;
static std::optional<FileWatch> programsWatch;
static bool isInUsersFolder = false;

llvm::Error startWatching(const Job &job) {
  if (!ownWatch) {
    KILN_ASSIGN(ownWatch, FileWatch::create());
  }
  const std::string &folder = job.tools.usersFolder;
  isInUsersFolder = !folder.empty() && ::chdir(folder.c_str()) == 0;
  watch::logTo(ownWatch->logDescriptor());
  return llvm::Error::success();
}

void leaveUsersFolder() {
  if (std::exchange(isInUsersFolder, false) && ::chdir("/") != 0)
    llvm::report_fatal_error("the worker cannot enter the root folder");
}

llvm::Expected<const FileWatch *> watchForProgram(const Tools &tools) {
  if (!programsWatch) {
    KILN_ASSIGN(programsWatch, FileWatch::create(tools.watchModule));
  }
  return &*programsWatch;
}

/// A program's libraries are in the key with it, unless an option loads more.
static void addSightingsOfPrograms(const Job &job, Sightings &all) {
  Sightings seen = std::exchange(programsWatch, std::nullopt)
                       ->take(job.tools.llvm ? job.tools.llvm.path : "ptxas");
  seen.markNamedBy(llvm::join(job.options.list(Option::Mllvm), " ") +
                   llvm::join(job.options.list(Option::PtxasOption), " "));
  for (Sighting &sighting : seen.files)
    if (sighting.file.kind != FileRead::Program ||
        job.options.has(Option::Mllvm))
      all.files.push_back(std::move(sighting));
  if (all.obstacle.empty())
    all.obstacle = seen.obstacle;
}

void stopWatching(const Job &job, JobResult &result) {
  watch::logTo(-1);
  leaveUsersFolder();
  if (!ownWatch)
    return;
  Sightings &seen = result.sightings = ownWatch->take("the compiler");
  // The tools are in the key by their content, wherever they lie.
  std::vector<std::string> ignored = job.tools.files();
  ignored.push_back(job.tools.watchModule);
  // lld looks for a file with the name of its output.
  ignored.emplace_back("/-");
  std::erase_if(seen.files, [&](const Sighting &one) {
    return llvm::is_contained(ignored, one.file.path);
  });
  for (Sighting &sighting : seen.files)
    if (sighting.file.kind == FileRead::Content)
      sighting.file.use = FileRead::Named;
  // LLVM may keep what it read for an option, and not look again.
  result.retireWorker |= !seen.files.empty() && job.options.has(Option::Mllvm);
  if (programsWatch)
    addSightingsOfPrograms(job, seen);
  const std::string &folder = job.tools.usersFolder;
  if (!folder.empty() && llvm::any_of(seen.files, [&](const Sighting &one) {
        return one.file.path.starts_with(folder);
      }))
    seen.files.push_back({{folder, FileRead::CurrentFolder}});
}

} // namespace kiln
