#include "Workers/Reproducer.h"

#include "Support/FileTransaction.h"
#include "Support/Text.h"
#include "Support/Wire.h"
#include "Workers/Installation.h"

#include "llvm/ADT/StringExtras.h"

namespace kiln {

/// Returns the path of the job's file.
static llvm::Expected<std::string> save(const Job &job,
                                        llvm::StringRef parent) {
  llvm::ErrorOr<std::string> folder = createUniqueFolder(parent, "kiln-crash-");
  if (!folder)
    return cannotCreateFolderIn(parent, folder.getError());
  FileTransaction files;
  KILN_TRY(files.add(joinPath(*folder, "job"), Blob(wire::encode(job))));
  // For a report to LLVM, whose tools cannot read a job.
  KILN_TRY(
      files.add(joinPath(*folder, "input" + infoOf(job.input.format).extension),
                job.input.bytes));
  KILN_TRY(files.commit());
  return joinPath(*folder, "job");
}

Diagnostic saveReproducer(const Job &job, const Environment &environment) {
  llvm::Expected<std::string> saved = save(job, environment.get("TMPDIR"));
  return {Severity::Note,
          saved
              ? text("to replay the crash: {0} --replay {1}",
                     quoteForShell(workerPath()), quoteForShell(*saved))
              : "no reproducer was saved: " + llvm::toString(saved.takeError()),
          inputLabel.str()};
}

} // namespace kiln
