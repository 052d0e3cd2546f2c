#pragma once

#include "Job/Explanation.h"
#include "Job/Job.h"
#include "Job/Profile.h"

#include "llvm/Support/JSON.h"

namespace kiln {

/// A figure that is not known is unset, never 0.
using Figure = std::optional<uint64_t>;

struct KernelReport {
  std::string name;
  Figure registers, vgprs, agprs, sgprs;
  Figure spilledVgprs, spilledSgprs, spillStoreBytes, spillLoadBytes;
  Figure sharedBytes, stackBytes, codeBytes, waveSize, maxBlockSize;
  /// Recursion or `alloca` can take more than `stackBytes`.
  std::optional<bool> dynamicStack;
  std::optional<Occupancy> occupancy;
  /// NVIDIA's device link has yet to add what the kernel's callees take, and
  /// the shared memory that is declared outside it.
  bool isUnlinked = false;
  /// The `.name` in AMD's metadata, if that is not the symbol.
  std::string alias;
  std::shared_ptr<Explanation> explanation;

  /// What a runtime finds it by.
  const std::string &launchName() const { return alias.empty() ? name : alias; }
  /// Per thread. A spilled SGPR is shared among the threads of a wave.
  Figure spillBytes() const;
  /// Whether values of the vector registers have gone to memory.
  bool spillsToMemory() const {
    return (spilledVgprs > 0 && stackBytes > 0) || spillStoreBytes > 0;
  }
};

struct FigureField {
  /// As the JSON has it.
  llvm::StringLiteral key;
  Figure KernelReport::*member;
};
llvm::ArrayRef<FigureField> kernelFigures();

/// Where an image was found.
struct ImageOrigin {
  struct Level {
    std::string kind;
    std::string entry;
    uint64_t offset = 0;
  };
  std::string file;
  uint64_t number = 0;
  uint64_t offset = 0;
  uint64_t bytes = 0;
  std::string compression;
  Figure codeObjectVersion;
  /// Outermost first.
  std::vector<Level> containers;
  /// Why its kernels cannot be read.
  std::string error;
  /// Its kernels were not looked at. Never so in JSON.
  bool isUnread = false;
};

struct ReplacedStage {
  Stage stage;
  std::string file;
};

/// One device image.
struct ModuleReport {
  std::string name;
  std::string target;
  Vendor vendor = Vendor::Amd;
  Format format = Format::Unknown;
  std::string output;
  bool cached = false;
  std::vector<ReplacedStage> replaced;
  std::string log;
  std::vector<Timing> timings;
  /// Only `--time` shows these.
  std::vector<std::string> savings;
  std::vector<KernelReport> kernels;
  /// Unset for what was compiled.
  std::optional<ImageOrigin> origin;

  bool hasReplaced(Stage stage) const {
    return llvm::any_of(
        replaced, [&](const ReplacedStage &one) { return one.stage == stage; });
  }
};

/// A kernel as one of two compared files has it.
struct KernelVersion {
  std::string target;
  Vendor vendor;
  Format format;
  Figure image;
  KernelReport kernel;
};

struct Change {
  /// False for a function that kernels call, which has no figures.
  bool isKernel = true;
  /// At least one is set.
  std::optional<KernelVersion> before, after;
  /// The keys of the figures that differ, and "code" and "target".
  std::vector<std::string> changed;
  /// What `--check` fails on: "spills", "stack" and "occupancy".
  std::vector<std::string> regressions;
  /// The hunks of a unified diff.
  std::optional<std::string> instructions;

  const KernelVersion &latest() const { return after ? *after : *before; }
  llvm::StringRef status() const {
    return !before ? "added" : (after ? "changed" : "removed");
  }
};

struct Comparison {
  std::vector<Change> changes;
  uint64_t unchanged = 0;
  /// False if a side is a saved report, which has only figures.
  bool comparesCode = false;
  /// Set if both sides are saved reports with a profile.
  std::optional<std::vector<ProfileChange>> profiles;
};

struct Report {
  static constexpr int schema = 1;
  std::vector<Diagnostic> diagnostics;
  std::vector<ModuleReport> modules;
  std::optional<Comparison> comparison;
  std::vector<Finding> findings;
  std::optional<Profile> profile;
};

/// Orders chips by generation: gfx908, gfx90a, gfx942, gfx1030, sm_90, sm_100.
int compareTargets(llvm::StringRef left, llvm::StringRef right);

void writeJson(llvm::json::OStream &json, const Diagnostic &diagnostic);
void writeJson(llvm::json::OStream &json, const ModuleReport &module);
/// Into an object that is open.
void writeFields(llvm::json::OStream &json, const Report &report);
void printJson(llvm::raw_ostream &stream, const Report &report);
std::string toJson(const Report &report);

} // namespace kiln
