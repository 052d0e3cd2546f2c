#pragma once

#include "Job/Job.h"
#include "Target/Occupancy.h"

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

  /// Per thread. A spilled SGPR is shared among the threads of a wave.
  Figure spillBytes() const;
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
  std::vector<KernelReport> kernels;

  bool hasReplaced(Stage stage) const {
    return llvm::any_of(
        replaced, [&](const ReplacedStage &one) { return one.stage == stage; });
  }
};

struct Report {
  static constexpr int schema = 1;
  std::vector<Diagnostic> diagnostics;
  std::vector<ModuleReport> modules;
};

void writeJson(llvm::json::OStream &json, const Diagnostic &diagnostic);
void writeJson(llvm::json::OStream &json, const ModuleReport &module);
std::string toJson(const Report &report);

} // namespace kiln
