#include "Runtime/Kernel.h"

#include "Support/Demangle.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using llvm::StringRef;

namespace kiln {

/// Takes a type of C++, OpenCL C or LLVM IR.
static StringRef shortTypeName(StringRef type) {
  return llvm::StringSwitch<StringRef>(type)
      .Cases({"char", "signed char", "i8"}, "i8")
      .Cases({"short", "i16"}, "i16")
      .Cases({"int", "i32"}, "i32")
      .Cases({"long", "long long", "i64"}, "i64")
      .Cases({"unsigned char", "uchar", "bool"}, "u8")
      .Cases({"unsigned short", "ushort"}, "u16")
      .Cases({"unsigned int", "uint"}, "u32")
      .Cases({"unsigned long", "unsigned long long", "ulong"}, "u64")
      .Cases({"half", "_Float16", "__half"}, "f16")
      .Cases({"bfloat", "__bf16", "std::bfloat16_t", "__nv_bfloat16",
              "__hip_bfloat16", "hip_bfloat16"},
             "bf16")
      .Case("float", "f32")
      .Case("double", "f64")
      .Default("");
}

/// `type` settles what the binary leaves open, and never contradicts it.
static void learnType(Parameter &parameter, StringRef type) {
  type.consume_back(" restrict");
  bool isPointer = type.consume_back("*") || type.starts_with("ptr");
  type.consume_back(" volatile");
  type.consume_back(" const");
  StringRef known = shortTypeName(type);
  if (parameter.kind == Parameter::Kind::ValueOrPointer &&
      (isPointer || !known.empty()))
    parameter.kind =
        isPointer ? Parameter::Kind::Pointer : Parameter::Kind::Value;
  bool agrees = isPointer ? parameter.kind == Parameter::Kind::Pointer
                          : parameter.kind == Parameter::Kind::Value &&
                                known.drop_until(llvm::isDigit) ==
                                    std::to_string(parameter.size * 8);
  if (agrees && parameter.type.empty())
    parameter.type = known;
}

Kernel::Kernel(ImageKernel given, Vendor vendor,
               llvm::ArrayRef<std::string> irTypes)
    : facts(std::move(given)) {
  for (const KernelArgument &argument : facts.signature.arguments) {
    Parameter &parameter =
        parameters.emplace_back(Parameter{argument.offset, argument.size});
    // AMD's metadata marks every pointer; a cubin marks none.
    if (argument.isPointer)
      parameter.kind = Parameter::Kind::Pointer;
    else if (vendor == Vendor::Nvidia && argument.size == sizeof(void *))
      parameter.kind = Parameter::Kind::ValueOrPointer;
    parameter.localAlignment = argument.localAlignment;
    learnType(parameter, argument.typeName);
  }
  std::vector<std::string> sourceTypes =
      functionParts(name()).value_or(FunctionParts()).parameterTypes;
  for (llvm::ArrayRef<std::string> types :
       {llvm::ArrayRef(sourceTypes), irTypes})
    if (types.size() == parameters.size())
      for (auto [parameter, type] : llvm::zip(parameters, types))
        learnType(parameter, type);
}

std::string Kernel::shownName() const {
  return "'" + printable(demangled(name())) + "'";
}

bool Kernel::isCalled(StringRef word) const {
  std::optional<FunctionParts> parts = functionParts(name());
  if (!parts)
    return false;
  std::string full = functionName(name());
  return word == parts->baseName || word == full ||
         word ==
             text("{0}({1})", full, llvm::join(parts->parameterTypes, ", ")) ||
         word == StringRef(full).split('<').first || word == demangled(name());
}

static std::string shown(const Extent &extent) {
  return text("{0},{1},{2}", extent[0], extent[1], extent[2]);
}

llvm::Error Kernel::checkShape(const LaunchShape &shape) const {
  if (llvm::is_contained(shape.grid, 0U) || llvm::is_contained(shape.block, 0U))
    return fail("cannot launch {0} with a grid of {1} and a block of {2}: no "
                "size may be 0",
                shownName(), shown(shape.grid), shown(shape.block));
  if (facts.signature.block && *facts.signature.block != shape.block)
    return fail("{0} needs a block of {1}, not {2}", shownName(),
                shown(*facts.signature.block), shown(shape.block));
  uint64_t most = facts.report.maxBlockSize.value_or(1024);
  if (llvm::SaturatingMultiply<uint64_t>(
          uint64_t(shape.block[0]) * shape.block[1], shape.block[2]) > most)
    return fail("{0} takes at most {1} in a block, not {2}", shownName(),
                countOf(most, "thread"), shown(shape.block));
  return llvm::Error::success();
}

uint64_t Kernel::packedSize() const {
  uint64_t end = 0;
  for (const Parameter &parameter : parameters)
    end = std::max(end, llvm::SaturatingAdd(parameter.offset, parameter.size));
  return end;
}

llvm::Expected<std::string>
Kernel::pack(llvm::ArrayRef<const void *> arguments) const {
  // Far beyond what any device takes; the sizes come from a file.
  constexpr uint64_t largest = 16 << 20;
  if (arguments.size() != parameters.size())
    return fail("{0} takes {1}, not {2}", shownName(),
                countOf(parameters.size(), "argument"), arguments.size());
  if (packedSize() > largest)
    return fail("the metadata of {0} asks for {1} of arguments", shownName(),
                humanSize(packedSize()));
  std::string packed(packedSize(), '\0');
  for (auto [index, parameter, bytes] :
       llvm::enumerate(parameters, arguments)) {
    if (!bytes)
      return fail("argument {0} of {1} is NULL; pass a pointer to its value",
                  index, shownName());
    std::memcpy(packed.data() + parameter.offset, bytes, parameter.size);
  }
  return packed;
}

} // namespace kiln
