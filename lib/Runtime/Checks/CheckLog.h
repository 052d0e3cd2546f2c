#pragma once

#include "Explain/Explain.h"
#include "Runtime/Checks/Settings.h"
#include "Runtime/FaultText.h"

namespace kiln {

/// What the checks of a device have found and counted, over all its launches.
/// Thread-safe.
class CheckLog {
public:
  /// What becomes of a finding, besides being kept.
  enum Manner : uint8_t {
    /// It fails its launch. What is only unchecked is printed.
    FailsLaunch,
    /// It is printed, the first time.
    Prints,
    Silent
  };

  CheckLog(CheckSettings settings, const Target &target,
           std::shared_ptr<Session> session)
      : settings(std::move(settings)), target(target.id()),
        session(std::move(session)) {}
  /// Writes the files, and prints a profile that nobody has asked for.
  ~CheckLog();

  /// Takes what one launch has found.
  llvm::Error add(std::vector<DescribedFault> found);
  void count(const emulator::Launch &launch,
             std::vector<emulator::CountedInstruction> &instructions,
             CodeLines &lines);
  /// A launch has changed memory just as `reference` has.
  void noteAgreement(const std::string &reference);

  /// With a diagnostic for each finding, and then `summary`.
  Report report();
  /// A line for each check.
  std::vector<Diagnostic> summary();
  bool hasFailed();
  /// The page and the report, if they are wanted. `fault` is added to that.
  llvm::Error writeFiles(const std::optional<Finding> &fault);

  std::atomic<Manner> manner = FailsLaunch;

private:
  struct CountedKernel {
    uint64_t launches = 0;
    /// By the same addresses as the counts.
    std::map<uint64_t, Finding::Place> places;
    ProfiledKernel profiled;
  };

  /// False if there was one at its place.
  static bool merge(std::vector<DescribedFault> &known, DescribedFault found);
  Profile profile() const;
  llvm::Error writePage();

  const CheckSettings settings;
  const std::string target;
  std::shared_ptr<Session> session;
  const unsigned generation = forkGeneration();
  ForkSafeMutex mutex;
  std::vector<DescribedFault> findings;
  /// By name, and by the hash of the code object.
  std::map<std::pair<std::string, uint64_t>, CountedKernel> kernels;
  uint64_t launches = 0, agreeing = 0;
  std::set<std::string> references;
  uint64_t launchesInFiles = 0;
  bool wasReported = false;
};

/// To standard error, through the C library.
void printDiagnostics(llvm::ArrayRef<Diagnostic> diagnostics);

} // namespace kiln
