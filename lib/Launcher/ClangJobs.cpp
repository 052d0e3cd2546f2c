#include "Launcher/ClangJobs.h"

#include "Launcher/Tool.h"
#include "Support/FileTransaction.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/StringSaver.h"

using llvm::StringRef;

namespace kiln {

StringRef ClangJob::chip() const {
  for (StringRef word : words)
    if (kind == DeviceLink && word.consume_front("-plugin-opt=mcpu="))
      return word;
  return valueOf(words, kind == Ptxas ? "--gpu-name" : "-target-cpu");
}

static ClangJob::Kind kindOf(const ClangJob &job) {
  StringRef triple = valueOf(job.words, "-triple");
  bool isGpu = triple.starts_with("amdg") || triple.starts_with("nvptx");
  if (job.has("-cc1") && !isGpu)
    return ClangJob::HostCompile;
  if (job.has("-cc1"))
    return job.has("-emit-obj") || job.has("-S") || job.has("-emit-llvm-bc")
               ? ClangJob::DeviceCompile
               : ClangJob::Other;
  if (job.has("elf64_amdgpu") || job.has("--emit-fatbin-only"))
    return ClangJob::DeviceLink;
  return llvm::sys::path::filename(job.words[0]) == "ptxas" ? ClangJob::Ptxas
                                                            : ClangJob::Other;
}

/// Nothing unless the words give that very line again. One with a line end in
/// it does not.
static std::optional<ClangJob> parseJob(StringRef line) {
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char *> words;
  llvm::cl::TokenizeGNUCommandLine(line, saver, words);
  std::string again;
  llvm::raw_string_ostream stream(again);
  for (const char *word : words)
    llvm::sys::printArg(stream << ' ', word, /*Quote=*/true);
  if (again != line)
    return std::nullopt;
  ClangJob job{{words.begin(), words.end()}};
  job.kind = kindOf(job);
  return job;
}

static bool isOfBanner(StringRef line) {
  return line.contains("clang version ") ||
         llvm::is_contained({"Target", "Thread model", "InstalledDir",
                             "Configuration file", "Build config",
                             "System configuration file directory",
                             "User configuration file directory"},
                            line.split(": ").first);
}

/// `scripts` gets the assembly that the driver writes for relocatable code.
static ClangJobs parseListing(StringRef listing, Words &scripts) {
  ClangJobs found;
  bool isInScript = false;
  for (StringRef line : llvm::split(listing.rtrim('\n'), '\n')) {
    if (line.ends_with("HIP Object Generator")) {
      isInScript = true;
      scripts.emplace_back();
    }
    if (isInScript) {
      scripts.back() += line.str() + "\n";
      isInScript = !line.contains(".note.GNU-stack");
    } else if (line.starts_with(" \"")) {
      if (std::optional<ClangJob> job = parseJob(line))
        found.jobs.push_back(std::move(*job));
      else
        found.obstacle = "kiln cannot read the list of its jobs";
    } else if (isOfBanner(line)) {
      found.banner += line.str() + "\n";
      line.split("clang version ").second.consumeInteger(10, found.version);
    } else if (line != " (in-process)") {
      found.warnings += line.str() + "\n";
    }
  }
  return found;
}

static llvm::Expected<ClangJobs> list(const Build &build, Words words,
                                      Words &scripts) {
  words.insert(words.begin() + 1, "-###");
  KILN_ASSIGN(Tool driver,
              Tool::start(Tool::command(words, {"TMPDIR=" + build.folder})));
  if (!driver.succeeds())
    return ClangJobs{"it does not list its jobs with -###"};
  return parseListing(driver.printed().errors, scripts);
}

static Words scriptsNeededBy(const ClangJobs &found) {
  Words paths;
  for (const ClangJob &job : found.jobs)
    llvm::copy_if(job.words, std::back_inserter(paths),
                  [](StringRef word) { return word.ends_with(".mcin"); });
  return paths;
}

llvm::Expected<ClangJobs> ClangJobs::ask(const Build &build,
                                         const Words &words) {
  Words scripts;
  KILN_ASSIGN(ClangJobs found, list(build, words, scripts));
  if (scriptsNeededBy(found).empty())
    return found;
  // The driver writes those itself, and removes them as it ends.
  Words telling = words;
  telling.emplace_back("-fhip-dump-offload-linker-script");
  scripts.clear();
  KILN_ASSIGN(found, list(build, telling, scripts));
  Words paths = scriptsNeededBy(found);
  if (paths.size() != scripts.size())
    found.obstacle = "it does not show how it embeds relocatable code";
  for (auto [path, script] : llvm::zip(paths, scripts))
    KILN_TRY(writeFile(path, Blob(script)));
  return found;
}

} // namespace kiln
