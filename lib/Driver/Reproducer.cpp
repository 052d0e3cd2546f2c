#include "Driver/Reproducer.h"

#include "Driver/Installation.h"
#include "Support/Files.h"
#include "Support/Wire.h"

#include "llvm/ADT/StringExtras.h"

namespace kiln {

static std::string quoteForShell(llvm::StringRef word) {
  if (llvm::all_of(word, [](char c) {
        return llvm::isAlnum(c) || llvm::StringRef("/._-").contains(c);
      }))
    return word.str();
  return "'" + llvm::join(llvm::to_vector(llvm::split(word, '\'')), "'\\''") +
         "'";
}

/// Returns the path of the job's file.
static llvm::Expected<std::string> save(const Job &job,
                                        llvm::StringRef parent) {
  std::string folder = joinPath(absolutePath(parent), "kiln-crash-XXXXXX");
  if (!::mkdtemp(folder.data()))
    return fail("cannot create a folder in {0}: {1}", parent, lastError());
  FileTransaction files;
  KILN_TRY(files.add(joinPath(folder, "job"), Blob(wire::encode(job))));
  // For a report to LLVM, whose tools cannot read a job.
  KILN_TRY(
      files.add(joinPath(folder, "input" + infoOf(job.input.format).extension),
                job.input.bytes));
  KILN_TRY(files.commit());
  return joinPath(folder, "job");
}

Diagnostic saveReproducer(const Job &job, const Environment &environment) {
  llvm::StringRef parent = environment.get("TMPDIR");
  llvm::Expected<std::string> saved =
      save(job, parent.empty() ? "/tmp" : parent);
  return {Severity::Note,
          saved
              ? text("to replay the crash: {0} --replay {1}",
                     quoteForShell(workerPath()), quoteForShell(*saved))
              : "no reproducer was saved: " + llvm::toString(saved.takeError()),
          inputLabel.str()};
}

} // namespace kiln
