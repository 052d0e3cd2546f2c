// Operations that work lane by lane. Each is written as a function of one
// lane's values, whose signature gives the operands' types: a `bool` is the
// lane's bit of a mask. The modifiers are dealt with in VectorStep.cpp.
#pragma once

#include "Emulator/HostVectors.h"
#include "Emulator/Opcodes/Opcodes.h"

namespace kiln::emulator {

constexpr unsigned maxSources = 4;

struct Inputs {
  /// The sources' low and high dwords, for each lane.
  std::array<const U32 *, maxSources> low;
  std::array<const U32 *, maxSources> high;
  size_t laneCount;
  Setting setting;
};

struct Outputs {
  Row low;
  Row high;
  Row flags;
};

enum Trait : uint16_t {
  NoTraits = 0,
  /// The last source is the destination.
  Accumulates = 1,
  /// Whatever the mode says.
  FlushesDenormals = 2,
  KeepsInputDenormals = 4,
  /// On gfx9, where most 16-bit results clear the register's high half.
  KeepsHighHalf = 8,
  WritesExec = 16,
  /// `neg_lo` and `neg_hi` apply to the halves of the sources.
  NegatesHalves = 32,
  /// `neg_lo` says which sources are signed, and becomes the parameter.
  ChoosesSigns = 64,
  /// `neg` and `abs` apply, although the sources are not floats.
  MovesFloats = 128,
  /// Whatever the mode says.
  RoundsToNearest = 256,
  /// The result is two halves, to each of which `clamp` applies.
  MakesHalves = 512,
};

struct VectorOperation {
  using Kernel = void (*)(const Inputs &, Outputs &);

  VectorOperation with(unsigned moreTraits, U32 newParameter = 0) const {
    VectorOperation changed = *this;
    changed.traits |= moreTraits;
    changed.parameter |= newParameter;
    return changed;
  }

  Kernel kernel;
  /// What `clamp` makes of an integer operation.
  Kernel saturating = nullptr;
  Type result;
  bool hasFlag;
  std::array<Type, maxSources> sources;
  unsigned traits = NoTraits;
  U32 parameter = 0;
};

/// Takes the operands and modifiers of any of the encodings.
Action bindVector(Binder &binder, const VectorOperation &operation);

namespace detail {

template <typename T>
T laneValue(const Inputs &inputs, size_t source, size_t lane) {
  if constexpr (std::same_as<T, Setting>)
    return inputs.setting;
  else if constexpr (bitsOf(typeOf<T>) == 64)
    return fromBits<T>(inputs.low[source][lane] | U64(inputs.high[source][lane])
                                                      << 32);
  else
    return fromBits<T>(inputs.low[source][lane]);
}

template <typename T>
void setLane(Outputs &outputs, size_t lane, T result) {
  if constexpr (std::same_as<T, bool>) {
    outputs.flags[lane] = result;
  } else if constexpr (hasFlag<T>) {
    outputs.flags[lane] = result.flag;
    setLane(outputs, lane, result.value);
  } else {
    U64 bits = toBits(result);
    outputs.low[lane] = bits;
    if constexpr (bitsOf(typeOf<T>) == 64)
      outputs.high[lane] = bits >> 32;
  }
}

template <typename Function, typename Indices, typename... Parameters>
struct Loop;
template <typename Function, size_t... Indices, typename... Parameters>
struct Loop<Function, std::index_sequence<Indices...>, Parameters...> {
  /// Inactive lanes are computed too, which is faster than skipping them.
  static void run(const Inputs &inputs, Outputs &__restrict outputs) {
    __builtin_assume(inputs.laneCount % 32 == 0);
    for (size_t lane = 0; lane < inputs.laneCount; ++lane)
      setLane(outputs, lane,
              Function()(laneValue<Parameters>(inputs, Indices, lane)...));
  }
};

template <typename Function, typename Result, typename... Parameters>
VectorOperation describe(Result (Function::*)(Parameters...) const) {
  static_assert(typeOf<Result> != Type::None);
  return {.kernel =
              fastest<Loop<Function, std::index_sequence_for<Parameters...>,
                           Parameters...>::run>(),
          .result = typeOf<Result>,
          .hasFlag = hasFlag<Result>,
          .sources = {typeOf<Parameters>...}};
}

} // namespace detail

template <typename Function>
VectorOperation lanewise(Function) {
  return detail::describe(&Function::operator());
}

/// For an integer operation whose `Function` gives the exact result, which
/// wraps around to a `T`, or saturates with `clamp`.
template <typename T, typename... Parameters, typename Function>
VectorOperation exact(Function) {
  VectorOperation operation =
      lanewise([](Parameters... values) { return T(Function()(values...)); });
  operation.saturating = lanewise([](Parameters... values) {
                           return saturate<T>(Function()(values...));
                         }).kernel;
  return operation;
}

/// Makes tables of operations brief. `%` in the names stands for `type`.
class OperationTable {
public:
  explicit OperationTable(Opcodes &opcodes, llvm::StringRef type = "")
      : opcodes(opcodes), type(type) {}

  void operator()(llvm::StringRef names, const VectorOperation &operation,
                  unsigned traits = NoTraits) const;
  template <typename Function>
  void operator()(llvm::StringRef names, Function function,
                  unsigned traits = NoTraits) const {
    const VectorOperation operation = lanewise(function);
    (*this)(names, operation, traits);
  }

private:
  Opcodes &opcodes;
  llvm::StringRef type;
};

} // namespace kiln::emulator
