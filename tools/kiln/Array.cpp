#include "Array.h"

#include "Support/Text.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"

#include <unistd.h>

using llvm::APFloat;
using llvm::StringRef;

namespace kiln {

llvm::Expected<Array> Array::create(const ElementType &type,
                                    std::vector<uint64_t> shape) {
  uint64_t size = type.size;
  for (uint64_t extent : shape)
    size = llvm::SaturatingMultiply(size, extent);
  Array array{&type, std::move(shape)};
  // The emulator holds a second copy.
  uint64_t memory =
      uint64_t(::sysconf(_SC_PHYS_PAGES)) * ::sysconf(_SC_PAGESIZE);
  if (size > memory / 2)
    return fail("{0} takes more than half of this machine's {1} of memory",
                array.describe(), humanSize(memory));
  array.bytes.resize(size);
  return array;
}

std::string Array::describe() const {
  return text("{0}[{1:$[,]}]", type->name, llvm::iterator_range(shape));
}

uint64_t Array::bits(uint64_t index) const {
  uint64_t value = 0;
  std::memcpy(&value, &bytes[index * type->size], type->size);
  return value;
}

void Array::setBits(uint64_t index, uint64_t value) {
  std::memcpy(&bytes[index * type->size], &value, type->size);
}

static void fillWithIndices(Array &array) {
  const ElementType &type = *array.type;
  for (uint64_t index = 0; index < array.count(); ++index) {
    uint64_t bits = index;
    if (type.name == "f32") {
      bits = llvm::bit_cast<uint32_t>(static_cast<float>(index));
    } else if (type.semantics) {
      APFloat value(type.semantics());
      value.convertFromAPInt(llvm::APInt(64, index), /*IsSigned=*/false,
                             APFloat::rmNearestTiesToEven);
      bits = value.bitcastToAPInt().getZExtValue();
    }
    array.setBits(index, bits);
  }
}

llvm::Expected<Array> Array::parse(const ElementType &type, StringRef extents,
                                   std::optional<StringRef> content) {
  llvm::SmallVector<StringRef> values;
  if (content && content != "iota")
    content->split(values, ',');
  std::vector<uint64_t> shape;
  if (extents.empty() && values.empty())
    return fail("it needs a size, as in {0}[256], or values, as in {0}[]=1,2,3",
                type.name);
  if (extents.empty())
    shape = {values.size()};
  else
    for (StringRef extent : llvm::split(extents, ','))
      if (extent.trim().getAsInteger(10, shape.emplace_back()))
        return fail("'{0}' is not a size", printable(extent));
  KILN_ASSIGN(Array array, Array::create(type, shape));
  if (content == "iota")
    fillWithIndices(array);
  if (values.size() > 1 && values.size() != array.count())
    return fail("it has {0} for {1}", countOf(values.size(), "value"),
                countOf(array.count(), "element"));
  for (auto [position, word] : llvm::enumerate(values)) {
    KILN_ASSIGN(uint64_t bits, type.parse(word));
    uint64_t end = values.size() == 1 ? array.count() : position + 1;
    for (uint64_t index = position; index < end; ++index)
      array.setBits(index, bits);
  }
  return array;
}

} // namespace kiln
