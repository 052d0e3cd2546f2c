// What comes back from a job, or from a run of clang, and goes into the cache.
#pragma once

#include "Job/Options.h"
#include "Job/RegisterTrace.h"
#include "Job/Tasks.h"
#include "Support/Assert.h"
#include "Support/FileWatch.h"
#include "Target/SourceLine.h"

namespace kiln {

struct Timing {
  std::string step;
  double milliseconds = 0;
};

/// Adds each of `more` to the step of the same name.
inline void addTimings(std::vector<Timing> &total,
                       llvm::ArrayRef<Timing> more) {
  for (const Timing &timing : more) {
    auto known = llvm::find_if(
        total, [&](const Timing &entry) { return entry.step == timing.step; });
    if (known == total.end())
      total.push_back(timing);
    else
      known->milliseconds += timing.milliseconds;
  }
}

/// For steps that the cache has spared.
inline void discountTimings(std::vector<Timing> &timings) {
  for (Timing &timing : timings)
    timing.milliseconds = 0;
}

struct StageProduct {
  Stage stage = Stage::Ir;
  Artifact artifact;
};

inline const Artifact *findProduct(llvm::ArrayRef<StageProduct> products,
                                   Stage stage) {
  for (const StageProduct &product : products)
    if (product.stage == stage)
      return &product.artifact;
  return nullptr;
}

/// One module for one target, as an import found it.
struct ImportedModule {
  /// Empty if the input does not name it.
  std::string name;
  std::string target;
  /// What the input asks for; explicit options win over these.
  Options options;
  /// Empty if it is the job's input itself.
  Artifact ir;
  /// Libraries that the input embeds.
  std::vector<Artifact> links;
  PlaceInMlir place;
};

/// Kernels that can be compiled without the rest of their module.
struct ModulePart {
  /// The first kernel's name. With `mayDivide`, the last part is the rest of
  /// the module, and has none.
  std::string name;
  Blob bitcode;
};

struct Imported {
  std::vector<ImportedModule> modules;
};

/// What a compile with a limit on its passes did.
struct PassTrace {
  struct Code {
    bool isMachineIr = false;
    std::string text;
  };
  /// Of the passes that the limit applies to, whether they ran or not.
  uint64_t count = 0;
  /// The last that ran, and what it ran on.
  std::string name, subject;
  Code before, after;
};

struct Compiled {
  /// After a failure, those of the stages that did finish.
  std::vector<StageProduct> products;
  std::vector<std::string> kernelNames;
  std::vector<ModulePart> parts;
  bool replaced = false;
  /// The input shares no kernel with the module that it tentatively `replaces`.
  bool isForAnotherModule = false;
  /// Some of the machine code has registers that LLVM did not count.
  bool hasUncountedCode = false;
  /// For each of `locates` that the assembly has. The main file has no name.
  std::vector<std::optional<SourceLine>> lines;
  PassTrace passes;

  const Artifact *product(Stage stage) const {
    return findProduct(products, stage);
  }
};

struct Anonymized {
  /// Empty if the hash cannot be taken out.
  Blob ir;
  std::string sourceHash;
};

struct Located {
  /// For each address, as `LineTable::linesAt` gives them.
  std::vector<std::vector<SourceLine>> lines;
};

/// What inserting waits and nops must not change.
struct CodeShape {
  bool operator==(const CodeShape &) const = default;

  /// Of where all branches and addresses lead.
  std::string digest;
  /// Those with an address that is not in the digest.
  std::vector<std::string> hidingFunctions;
};

struct Checked {
  std::vector<Finding> findings;
  CodeShape shape;
};

struct Traced {
  /// For each kernel of the task.
  std::vector<RegisterTrace> traces;
};

struct Bounded {
  /// Before the changes.
  std::vector<KernelBounds> bounds;
  /// Empty if there are no changes.
  Artifact ir;
};

struct JobResult {
  std::vector<Diagnostic> diagnostics;
  std::string log;
  std::vector<Timing> timings;
  /// For `--time`: which ways of saving work were taken, and why others not.
  std::vector<std::string> savings;
  /// What a worker saw. The driver confirms it, which makes it `filesRead`.
  Sightings sightings;
  std::vector<FileRead> filesRead;
  /// The worker's state is in doubt, so it must not get another job.
  bool retireWorker = false;
  /// A signal stopped the job, which is a fault of the compiler's own.
  bool crashed = false;
  /// Why it is not cached, if it depends on more than its job and `filesRead`.
  std::string whyUncached;
  /// The task decides the type. A run of clang makes a `Blob`.
  std::variant<std::monostate, Blob, Imported, Compiled, Anonymized, Located,
               Checked, Traced, Bounded>
      made;

  /// What was made, which is empty if the work failed before it made anything.
  template <typename Made>
  Made &as() {
    if (Made *held = std::get_if<Made>(&made))
      return *held;
    KILN_ASSERT(std::holds_alternative<std::monostate>(made) &&
                "this is the result of another task");
    return made.emplace<Made>();
  }
  template <typename Made>
  const Made &as() const {
    static const Made nothing{};
    const Made *held = std::get_if<Made>(&made);
    return held ? *held : nothing;
  }

  bool failed() const { return hasError(diagnostics); }
  /// The first reason counts. An empty one is none.
  void doNotCache(llvm::StringRef reason) {
    if (whyUncached.empty())
      whyUncached = reason;
  }
};

} // namespace kiln
