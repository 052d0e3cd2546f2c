#include "Emulator/Opcodes/Floats.h"
#include "Emulator/Opcodes/VectorOperation.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln::emulator {

static void addBothForms(Opcodes &opcodes, const llvm::Twine &name,
                         const VectorOperation &operation) {
  opcodes.addOperation("v_cmp_" + name, operation);
  opcodes.addOperation("v_cmpx_" + name, operation.with(WritesExec));
}

/// A predicate's number has a bit for each relation in which it holds: less,
/// equal, greater and unordered.
template <typename T>
static void addPredicates(Opcodes &opcodes, StringRef type) {
  VectorOperation compare = lanewise([](T a, T b, Setting setting) {
    U32 relation = a < b ? 1 : a == b ? 2 : a > b ? 4 : 8;
    return (setting.parameter & relation) != 0;
  });
  StringRef names = std::integral<T>
                        ? "f lt eq le gt ne ge t"
                        : "f lt eq le gt lg ge o u nge nlg ngt nle neq nlt t";
  U32 number = 0;
  for (StringRef name : llvm::split(names, ' '))
    addBothForms(opcodes, name + "_" + type, compare.with(NoTraits, number++));
  if (!std::integral<T>)
    addBothForms(opcodes, "tru_" + type, compare.with(NoTraits, 15));
}

/// The bit that stands for `number` in the mask of `v_cmp_class`.
template <typename T>
static unsigned classOf(Computed<T> number) {
  if (std::isnan(number))
    return isSignaling(number) ? 0 : 1;
  Computed<T> size = std::abs(number);
  unsigned rank = size == 0                  ? 0
                  : size < smallestNormal<T> ? 1
                  : std::isinf(size)         ? 3
                                             : 2;
  return std::signbit(number) ? 5 - rank : 6 + rank;
}

template <typename T>
static void addFloatType(Opcodes &opcodes, StringRef type) {
  using Mask = std::conditional_t<std::same_as<T, Half>, U16, U32>;
  addPredicates<T>(opcodes, type);
  addBothForms(opcodes, "class_" + type,
               lanewise([](T a, Mask classes) {
                 return (classes >> classOf<T>(a) & 1) != 0;
               }).with(KeepsInputDenormals));
}

void addComparisons(Opcodes &opcodes) {
  addPredicates<I16>(opcodes, "i16");
  addPredicates<U16>(opcodes, "u16");
  addPredicates<I32>(opcodes, "i32");
  addPredicates<U32>(opcodes, "u32");
  addPredicates<I64>(opcodes, "i64");
  addPredicates<U64>(opcodes, "u64");
  addFloatType<Half>(opcodes, "f16");
  addFloatType<float>(opcodes, "f32");
  addFloatType<double>(opcodes, "f64");
}

} // namespace kiln::emulator
