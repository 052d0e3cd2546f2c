// What a worker can do with a job's input. Each task says what it makes, which
// is in `JobResult::made`.
#pragma once

#include "Job/Artifact.h"
#include "Job/Finding.h"
#include "Job/KernelSignature.h"
#include "Target/RegisterCap.h"

#include <variant>

namespace kiln {

/// The rules by which `--split` divides a module. A dump's parts fit only those
/// that it was made by.
enum class SplitRules : uint8_t { First = 1, Current };

/// Stands for a source's hash in code that serves many versions of that source.
constexpr llvm::StringLiteral anonymousHash = "a9057c3e1d6b48f2";

struct Replacement {
  Stage stage = Stage::Ir;
  Artifact artifact;
  /// It may be meant for another module: skip it if it shares no kernel.
  bool tentative = false;
};

/// A module whose place a job's whole input takes.
struct ReplacedModule {
  /// As its binary has them.
  std::vector<KernelSignature> kernels;
  /// The input may be meant for another module, so sharing no kernel with this
  /// one is no error.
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

/// Lists the modules and targets of MLIR or LLVM IR, and translates MLIR. Makes
/// `Imported`.
struct ImportTask {
  /// None means the input's own.
  std::vector<std::string> targets;
  /// The input's name, given only where debug information has to hold it.
  std::string sourceName;
};

/// Runs one module through the stages for one target. Makes `Compiled`.
struct CompileTask {
  std::string target;
  /// The stage whose product the input is.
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
  /// What those jobs reported as `Compiled::hasUncountedCode`.
  bool hasUncountedCode = false;
  /// LLVM IR to link from, and AMD objects to link in.
  std::vector<Artifact> links;
  std::optional<Replacement> replacement;
  std::optional<ReplacedModule> replaces;
  /// Drop every function's body after the stage `ir`, for a binary that only
  /// has to declare the kernels.
  bool emptiesFunctions = false;
  /// Given only if assembly includes other files.
  std::vector<std::string> includeFolders;
  /// "NAME=VALUE" for the assembler; given only with the user's own assembly.
  std::vector<std::string> defines;
  /// The input and the links are the parts of a split module, and LLVM counted
  /// all of their registers.
  bool objectsAreCounted = false;
  /// Places whose lines in the user's assembly are wanted.
  std::vector<SymbolOffset> locates;
  /// Run only so many of the passes that LLVM can do without.
  std::optional<uint64_t> passLimit;
  /// Have the line tables tell which array in LDS each access is meant for.
  bool marksArrays = false;

  bool isForAmd() const { return !target.starts_with("sm_"); }
};

/// Puts finished objects into MLIR. Makes a `Blob` of text.
struct EmbedTask {
  /// As they were given to the import.
  std::vector<std::string> targets;
  std::vector<GpuObject> objects;
};

/// Turns an AMD code object into assembly. Makes a `Blob` of text.
struct DisassembleTask {
  /// The symbols of the kernels to take; none means all.
  std::vector<std::string> kernels;
  /// A code object to take `kernels` from. The input gives all the others.
  std::optional<Artifact> edited;
};

/// Takes out of LLVM IR what differs between versions of its source that have
/// the same device code. Makes `Anonymized`.
struct AnonymizeTask {
  std::string target;
};

/// Looks addresses of a code object up in its line tables. Makes `Located`.
struct LocateTask {
  std::vector<uint64_t> addresses;
};

/// Follows all paths through a code object. Makes `Checked`.
struct CheckTask {
  /// None means all, and the functions that they do not call.
  std::vector<std::string> kernels;
  /// What is in doubt then counts if it has a cure, and the shape is given too.
  bool isForRepair = false;
};

/// Follows the registers of a code object's kernels. Makes `Traced`.
struct TraceTask {
  struct Kernel {
    std::string name;
    /// Without, such accesses are the program's own.
    bool spillsVgprs = false, spillsSgprs = false;
  };
  std::vector<Kernel> kernels;
  bool wantsListing = false;
};

/// Reads the bounds of the kernels of LLVM IR, and gives some of them others.
/// Makes `Bounded`.
struct BoundTask {
  std::string target;
  std::vector<KernelBounds> changes;
};

using Task =
    std::variant<ImportTask, CompileTask, EmbedTask, DisassembleTask,
                 AnonymizeTask, LocateTask, CheckTask, TraceTask, BoundTask>;

} // namespace kiln
