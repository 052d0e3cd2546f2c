#include "Npy.h"

#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"

using llvm::StringRef;

namespace kiln {

constexpr llvm::StringLiteral magic = "\x93NUMPY";

/// What follows `key` in the header, a Python dictionary.
static StringRef valueOf(StringRef header, StringRef key) {
  for (char quote : {'\'', '"'})
    if (StringRef rest =
            header.split(text("{0}{1}{0}", quote, key)).second.ltrim();
        rest.consume_front(":"))
      return rest.ltrim();
  return "";
}

static llvm::Expected<std::vector<uint64_t>> readShape(StringRef header) {
  StringRef tuple = valueOf(header, "shape");
  bool isValid = tuple.consume_front("(") && tuple.contains(')');
  std::vector<uint64_t> shape;
  // Python 2 wrote "3L".
  for (StringRef extent : llvm::split(tuple.split(')').first, ','))
    if (!extent.trim().empty())
      isValid &=
          !extent.trim().rtrim('L').getAsInteger(10, shape.emplace_back());
  if (!isValid)
    return fail("the header has no valid shape");
  return shape;
}

/// `code` is like "<f4".
static llvm::Expected<const ElementType *> typeOf(StringRef code) {
  unsigned size = 0;
  const ElementType *type = nullptr;
  if (code.size() > 2 && StringRef("<>|=").contains(code[0]) &&
      !code.drop_front(2).getAsInteger(10, size) && size <= 8)
    type = findElementType(
        text("{0}{1}", code[1] == 'b' ? 'u' : code[1], size * 8));
  if (!type)
    return fail("kiln reads arrays of integers, booleans and floats of up to "
                "64 bits, and this one's type is {0}",
                code.empty() ? "none of those" : printable(code));
  return type;
}

/// From an array whose first index changes fastest.
static void copyTransposed(StringRef data, Array &array) {
  unsigned size = array.type->size;
  for (uint64_t to = 0; to < array.count(); ++to) {
    uint64_t rest = to;
    uint64_t from = 0;
    for (uint64_t extent : llvm::reverse(array.shape)) {
      from = (from * extent) + (rest % extent);
      rest /= extent;
    }
    std::memcpy(&array.bytes[to * size], data.data() + (from * size), size);
  }
}

llvm::Expected<Array> readNpy(StringRef file) {
  using namespace llvm::support::endian;
  if (file.starts_with("PK"))
    return fail("this is a .npz archive; save the one array with numpy.save");
  if (!file.consume_front(magic) || file.size() < 6)
    return fail("this is not a .npy file");
  int version = static_cast<unsigned char>(file[0]);
  if (version < 1 || version > 3)
    return fail("kiln reads .npy versions 1 to 3, and this is {0}", version);
  uint64_t length =
      version == 1 ? read16le(file.data() + 2) : read32le(file.data() + 2);
  file = file.drop_front(version == 1 ? 4 : 6);
  if (length > file.size())
    return fail("the file ends inside its header");
  StringRef header = file.take_front(length);
  StringRef data = file.drop_front(length);

  StringRef code = valueOf(header, "descr");
  code = code.starts_with("'") || code.starts_with("\"")
             ? code.drop_front().split(code[0]).first
             : "";
  KILN_ASSIGN(const ElementType *type, typeOf(code));
  KILN_ASSIGN(std::vector<uint64_t> shape, readShape(header));
  uint64_t size = type->size;
  for (uint64_t extent : shape)
    size = llvm::SaturatingMultiply(size, extent);
  if (size != data.size())
    return fail("{0} takes {1}, but the file has {2} after its header",
                Array{type, shape}.describe(), countOf(size, "byte"),
                data.size());
  KILN_ASSIGN(Array array, Array::create(*type, shape));
  if (valueOf(header, "fortran_order").starts_with("True"))
    copyTransposed(data, array);
  else
    llvm::copy(data, array.bytes.begin());
  if (code[0] == '>')
    for (size_t at = 0; at < size; at += type->size)
      std::reverse(&array.bytes[at], &array.bytes[at] + type->size);
  return array;
}

std::string writeNpy(const Array &array) {
  if (array.type->name == "bf16") {
    Array wide{findElementType("f32"), array.shape,
               std::string(array.bytes.size() * 2, '\0')};
    for (uint64_t index = 0; index < array.count(); ++index)
      wide.setBits(index, array.bits(index) << 16);
    return writeNpy(wide);
  }
  std::string header = text(
      "{{'descr': '{0}{1}{2}', 'fortran_order': False, 'shape': ({3}{4}), }",
      array.type->size == 1 ? '|' : '<', array.type->name[0], array.type->size,
      llvm::iterator_range(array.shape), array.shape.size() == 1 ? "," : "");
  constexpr size_t prefixSize = 10;
  constexpr size_t alignment = 64;
  header.resize(llvm::alignTo(prefixSize + header.size() + 1, alignment) -
                    prefixSize,
                ' ');
  header.back() = '\n';
  std::string prefix = magic.str() + std::string("\1\0\0\0", 4);
  llvm::support::endian::write16le(&prefix[prefixSize - 2], header.size());
  return prefix + header + array.bytes;
}

} // namespace kiln
