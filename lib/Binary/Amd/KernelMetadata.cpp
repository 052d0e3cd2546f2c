#include "Binary/Amd/KernelMetadata.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/BinaryFormat/MsgPackReader.h"

using llvm::StringRef;
using llvm::msgpack::Object;
using llvm::msgpack::Type;

namespace kiln {
namespace {

/// Each member takes one whole value. A value of another type reads as missing,
/// and so does everything after damage.
class Cursor {
public:
  explicit Cursor(StringRef bytes) : reader(bytes) {}

  Figure integer() {
    Object item = scalar();
    if (item.Kind == Type::UInt || (item.Kind == Type::Int && item.Int >= 0))
      return item.UInt;
    return std::nullopt;
  }
  std::optional<bool> boolean() {
    Object item = scalar();
    return item.Kind == Type::Boolean ? std::optional(item.Bool) : std::nullopt;
  }
  StringRef string() {
    Object item = scalar();
    return item.Kind == Type::String ? item.Raw : "";
  }
  void skip() { scalar(); }
  /// `element` has to take one value.
  void array(llvm::function_ref<void()> element) {
    for (uint64_t left = open(Type::Array); left > 0 && !damaged; --left)
      element();
  }
  /// `field` gets each key, and has to take its value.
  void map(llvm::function_ref<void(StringRef)> field) {
    for (uint64_t left = open(Type::Map); left > 0 && !damaged; --left)
      field(string());
  }

  bool damaged = false;

private:
  Object next() {
    Object item;
    llvm::Expected<bool> found = damaged ? false : reader.read(item);
    if (found && *found)
      return item;
    llvm::consumeError(found.takeError());
    damaged = true;
    item.Kind = Type::Nil;
    return item;
  }
  static uint64_t partsOf(const Object &item) {
    if (item.Kind == Type::Map)
      return 2 * item.Length;
    return item.Kind == Type::Array ? item.Length : 0;
  }
  void skipParts(const Object &item) {
    for (uint64_t left = partsOf(item); left > 0 && !damaged; --left)
      left += partsOf(next());
  }
  Object scalar() {
    Object item = next();
    skipParts(item);
    return item;
  }
  uint64_t open(Type type) {
    Object item = next();
    if (item.Kind == type)
      return item.Length;
    skipParts(item);
    return 0;
  }

  llvm::msgpack::Reader reader;
};

} // namespace

static void readArgument(Cursor &cursor, KernelMetadata &kernel) {
  KernelArgument argument;
  StringRef kind;
  uint64_t alignment = 0;
  cursor.map([&](StringRef key) {
    if (key == ".value_kind")
      kind = cursor.string();
    else if (key == ".size")
      argument.size = cursor.integer().value_or(0);
    else if (key == ".offset")
      argument.offset = cursor.integer().value_or(0);
    else if (key == ".actual_access")
      argument.isReadOnly = cursor.string() == "read_only";
    else if (key == ".pointee_align")
      alignment = cursor.integer().value_or(0);
    else if (key == ".type_name")
      argument.typeName = cursor.string();
    else
      cursor.skip();
  });
  if (kind.starts_with("hidden_"))
    return;
  argument.isPointer = kind == "global_buffer";
  // Without an alignment, AMD's runtime takes that of the largest type.
  if (kind == "dynamic_shared_pointer")
    argument.localAlignment = alignment ? alignment : 128;
  argument.description =
      text("{0} of {1} bytes at {2}", kind, argument.size, argument.offset);
  kernel.arguments.push_back(std::move(argument));
}

static KernelMetadata readKernel(Cursor &cursor, Detail detail) {
  KernelMetadata kernel;
  cursor.map([&](StringRef key) {
    Figure *figure = llvm::StringSwitch<Figure *>(key)
                         .Case(".vgpr_count", &kernel.vgprs)
                         .Case(".agpr_count", &kernel.agprs)
                         .Case(".sgpr_count", &kernel.sgprs)
                         .Case(".vgpr_spill_count", &kernel.spilledVgprs)
                         .Case(".sgpr_spill_count", &kernel.spilledSgprs)
                         .Case(".max_flat_workgroup_size", &kernel.maxBlockSize)
                         .Default(nullptr);
    size_t axis = 0;
    if (figure)
      *figure = cursor.integer();
    else if (key == ".symbol")
      kernel.symbol = cursor.string();
    else if (key == ".name")
      kernel.name = cursor.string();
    else if (key == ".uses_dynamic_stack")
      kernel.dynamicStack = cursor.boolean();
    else if (key == ".reqd_workgroup_size")
      cursor.array([&] {
        kernel.requiredBlock[axis++ % 3] = cursor.integer().value_or(0);
      });
    else if (key == ".args" && detail == Detail::Arguments)
      cursor.array([&] { readArgument(cursor, kernel); });
    else
      cursor.skip();
  });
  return kernel;
}

llvm::Error
readKernelMetadata(StringRef messagePack, uint64_t offset, Detail detail,
                   llvm::function_ref<llvm::Error(KernelMetadata &)> take) {
  Cursor cursor(messagePack);
  llvm::Error refusal = llvm::Error::success();
  bool isMap = false;
  cursor.map([&](StringRef key) {
    isMap = true;
    if (key != "amdhsa.kernels")
      return cursor.skip();
    cursor.array([&] {
      KernelMetadata kernel = readKernel(cursor, detail);
      if (!refusal && !cursor.damaged)
        refusal = take(kernel);
    });
  });
  if (isMap && !cursor.damaged)
    return refusal;
  llvm::consumeError(std::move(refusal));
  return fail("the metadata note at offset {0} is damaged", offset);
}

} // namespace kiln
