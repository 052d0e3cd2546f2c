#pragma once

#include <cstdint>
#include <string>

namespace kiln {

/// This process's, in bytes; 0 if it cannot be read.
struct MemoryInUse {
  uint64_t resident;
  uint64_t data;
};
MemoryInUse memoryInUse();

/// While it lives, the worker can allocate only so much more. Programs that it
/// starts meanwhile inherit the limit.
class MemoryBudget {
public:
  enum Purpose : uint8_t { Job, Assembler };

  /// 0 is no limit.
  MemoryBudget(Purpose purpose, uint64_t bytes);
  MemoryBudget(const MemoryBudget &) = delete;
  MemoryBudget &operator=(const MemoryBudget &) = delete;
  ~MemoryBudget();

  void raiseBy(uint64_t more);

  /// For when an allocation has failed: lifts all budgets, and names the limit
  /// that was reached.
  static std::string explainExhaustion();

private:
  void apply() const;

  Purpose purpose;
  uint64_t bytes;
  uint64_t usedAtStart;
  /// The process's limit before this one.
  uint64_t formerLimit;
  MemoryBudget *outer;
};

} // namespace kiln
