// What the driver asks of a worker, and what it gets back. A job holds bytes
// and never the user's file names, so that its hash can be a cache key.
#pragma once

#include "Job/Artifact.h"
#include "Job/Options.h"
#include "Support/FileWatch.h"

namespace kiln {

/// Where a worker finds its socket.
constexpr int workerSocket = 3;

/// The names by which a worker's diagnostics refer to a job's files.
constexpr llvm::StringLiteral inputLabel = "<input>";
constexpr llvm::StringLiteral replacementLabel = "<replacement>";
inline std::string linkLabel(size_t index) { return text("<link {0}>", index); }

enum class Task : uint8_t {
  /// Lists the modules and targets of MLIR or LLVM IR, and translates MLIR.
  Import,
  /// Runs one module through the stages for one target.
  Compile,
  /// Puts finished objects into MLIR.
  Embed,
  /// Turns an AMD code object into assembly.
  Disassemble,
  /// Takes out of LLVM IR what tells the text that it was made from.
  Anonymize,
};

/// The rules by which `--split` divides a module. A dump's parts fit only those
/// that it was made by.
enum class SplitRules : uint8_t { First = 1, Current };

/// Stands for a source's hash in code that serves many versions of that source.
constexpr llvm::StringLiteral anonymousHash = "a9057c3e1d6b48f2";

/// The clang that `--llvm` names.
struct UsersLlvm {
  /// Empty if kiln's own LLVM does the work.
  std::string path;
  /// The major version.
  uint32_t version = 0;
  /// "NAME=value" for the variables that it needs to start.
  std::vector<std::string> environment;

  explicit operator bool() const { return !path.empty(); }
};

/// Those of the folder `deviceLibraries` that can become part of an AMD binary.
constexpr llvm::StringRef amdLibraryFiles[] = {"ocml.bc", "ockl.bc",
                                               "opencl.bc"};

/// The vendor's files. They enter cache keys by content.
struct Tools {
  /// The folder of ocml.bc and ockl.bc, or libdevice's file.
  std::string deviceLibraries;
  /// ptxas, or kiln's module around libnvptxcompiler.
  std::string ptxas;
  bool ptxasIsLibrary = false;
  /// The places searched and how to get the tool, should that be needed.
  std::string deviceLibraryAdvice;
  std::string ptxasAdvice;
  UsersLlvm llvm;
  /// What other programs are watched with.
  std::string watchModule;
  /// Where relative paths in the options start, if they may have any.
  std::string usersFolder;
  /// In bytes; 0 is no limit.
  uint64_t memoryLimit = 0;

  /// Those that a job may read.
  std::vector<std::string> files() const {
    std::vector<std::string> paths = {ptxas, deviceLibraries};
    if (!deviceLibraries.empty())
      for (llvm::StringRef name : amdLibraryFiles)
        paths.push_back(joinPath(deviceLibraries, name));
    return paths;
  }
};

struct Replacement {
  Stage stage = Stage::Ir;
  Artifact artifact;
  /// It may be meant for another module: skip it if it shares no kernel.
  bool tentative = false;
};

/// Which gpu.module of a file, and which of the targets chosen for it.
struct PlaceInMlir {
  uint32_t module = 0;
  uint32_t target = 0;
};

struct NamedFigure {
  std::string name;
  uint64_t value = 0;
};

struct GpuKernel {
  std::string name;
  std::vector<NamedFigure> figures;
};

/// What goes into one #gpu.object.
struct GpuObject {
  enum Kind : uint8_t { Bitcode, Assembly, Binary, Fatbin };

  PlaceInMlir place;
  /// For an input without a gpu.module to take the name from.
  std::string name;
  Kind format = Binary;
  Blob bytes;
  uint64_t optLevel = 0;
  std::string log;
  std::vector<NamedFigure> times;
  std::vector<GpuKernel> kernels;
};

struct Job {
  Task task = Task::Compile;
  /// One for `Compile`. For `Import`, none means the input's own.
  std::vector<std::string> targets;
  Options options;
  Artifact input;
  /// The input's name, given only where debug information has to hold it.
  std::string sourceName;
  /// The stage whose product `input` is.
  Stage first = Stage::Ir;
  Stage last = Stage::Binary;
  /// The stages whose products to return.
  std::vector<Stage> wanted;
  /// Return the last stage's IR as bitcode.
  bool bitcode = false;
  /// Return the last stage's IR as independent `parts`.
  std::optional<SplitRules> partition;
  /// It may stop after the optimiser, and return kernels as `parts`.
  bool mayDivide = false;
  /// Earlier jobs of the same compile made the input, and have checked it.
  bool continues = false;
  /// As those jobs found.
  bool hasUncountedCode = false;
  /// LLVM IR to link from, and AMD objects to link in.
  std::vector<Artifact> links;
  std::optional<Replacement> replacement;
  /// Given only if assembly includes other files.
  std::vector<std::string> includeFolders;
  /// "NAME=VALUE" for the assembler; given only with the user's own assembly.
  std::vector<std::string> defines;
  /// The input and the links are the parts of a split module, and LLVM counted
  /// all of their registers.
  bool objectsAreCounted = false;
  /// For `Embed`.
  std::vector<GpuObject> objects;
  /// For `Disassemble`: the symbols of the kernels to take; none means all.
  std::vector<std::string> kernels;
  Tools tools;
};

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

/// One module for one target, as `Import` found it.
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

struct JobResult {
  std::vector<Diagnostic> diagnostics;
  std::string log;
  std::vector<Timing> timings;
  /// For `--time`: which ways of saving work were taken, and why others not.
  std::vector<std::string> savings;
  /// After a failure, those of the stages that did finish.
  std::vector<StageProduct> products;
  std::vector<std::string> kernelNames;
  std::vector<ImportedModule> modules;
  std::vector<ModulePart> parts;
  /// What a worker saw. The driver confirms it, which makes it `filesRead`.
  Sightings sightings;
  std::vector<FileRead> filesRead;
  /// What a task other than `Compile` and `Import`, or a run of clang, made.
  Blob output;
  /// What `Anonymize` took out.
  std::string sourceHash;
  bool replaced = false;
  /// Some of the machine code has registers that LLVM did not count.
  bool hasUncountedCode = false;
  /// The worker's state is in doubt, so it must not get another job.
  bool retireWorker = false;
  /// A signal stopped the job, which is a fault of the compiler's own.
  bool crashed = false;
  /// Why it is not cached, if it depends on more than its job and `filesRead`.
  std::string whyUncached;

  bool failed() const { return hasError(diagnostics); }
  /// The first reason counts. An empty one is none.
  void doNotCache(llvm::StringRef reason) {
    if (whyUncached.empty())
      whyUncached = reason;
  }
  const Artifact *product(Stage stage) const {
    return findProduct(products, stage);
  }
};

} // namespace kiln
