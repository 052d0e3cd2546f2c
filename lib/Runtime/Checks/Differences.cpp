#include "Runtime/Checks/Differences.h"

#include "Runtime/EmulatedGpu.h"
#include "Support/Demangle.h"
#include "Support/Text.h"

#include "llvm/Support/Endian.h"

#include <cmath>

using llvm::StringRef;

namespace kiln {

/// What is not known is taken as dwords.
static unsigned elementBytes(const Buffer &buffer) {
  return buffer.type ? buffer.type->size : 4;
}

std::string Difference::element() const {
  return text("{0} {1} of {2}", buffer.type ? "element" : "dword",
              (address - buffer.start) / elementBytes(buffer), buffer.name);
}

/// Small integers would be denormal, and many large ones absurdly far from 1.
static bool looksLikeFloat(uint32_t bits) {
  float size = std::abs(llvm::bit_cast<float>(bits));
  return size == 0 || (size > 1e-30F && size < 1e30F);
}

std::string Difference::value(size_t side) const {
  if (buffer.type)
    return buffer.type->show(bits[side]);
  bool isFloat = llvm::all_of(bits, looksLikeFloat);
  return text("{0:x} ({1})", bits[side],
              findElementType(isFloat ? "f32" : "i32")->show(bits[side]));
}

double Difference::distance() const {
  const ElementType *type = buffer.type;
  if (!type && llvm::all_of(bits, looksLikeFloat))
    type = findElementType("f32");
  if (!type || !type->semantics)
    return INFINITY;
  double left = type->real(bits[0]), right = type->real(bits[1]);
  if (std::isnan(left) && std::isnan(right))
    return NAN;
  double apart = std::abs(left - right) / std::max(1.0, std::abs(right));
  return std::isnan(apart) ? INFINITY : apart;
}

Differences::Differences(EmulatedGpu &gpu, const Kernel &kernel,
                         StringRef packed, llvm::ArrayRef<Variable> variables)
    : gpu(gpu), variables(variables) {
  for (auto [index, parameter] : llvm::enumerate(kernel.parameters))
    for (uint64_t offset = 0; offset + sizeof(Address) <= parameter.size;
         offset += sizeof(Address)) {
      Address address = llvm::support::endian::read64le(
          packed.data() + parameter.offset + offset);
      bool isPointer = parameter.kind == Parameter::Kind::Pointer;
      const ElementType *type = gpu.elementTypeAt(address);
      if (!type && isPointer)
        type = findElementType(parameter.type);
      std::string name = text("argument {0}", index);
      if (!isPointer)
        name = text("the buffer at byte {0} of {1}", offset, name);
      arguments.try_emplace(address, parameter.offset + offset, address, name,
                            type);
    }
}

std::optional<Buffer> Differences::bufferAt(Address address) const {
  constexpr uint64_t afterArguments = uint64_t(1) << 32;
  for (auto [index, variable] : llvm::enumerate(variables))
    if (variable.span.holds(address))
      return Buffer{afterArguments + index, variable.span.start,
                    text("the variable '{0}'", demangled(variable.name))};
  std::optional<Span> region = gpu.regionAt(address);
  if (!region)
    return std::nullopt;
  auto after = arguments.upper_bound(address);
  if (after != arguments.begin() && region->holds(std::prev(after)->first))
    return std::prev(after)->second;
  return Buffer{
      2 * afterArguments + region->size, region->start,
      text("a {0}-byte buffer that no argument points to", region->size),
      gpu.elementTypeAt(address)};
}

bool Differences::isForgiven(const Difference &difference) {
  // Which operand's NaN comes out is up to the compiler.
  double distance = difference.distance(), tolerance = gpu.checks.tolerance;
  if (!std::isnan(distance) && (tolerance == 0 || distance > tolerance))
    return false;
  if (!difference.buffer.type)
    guessed = difference.buffer.name;
  return true;
}

void Differences::comparePiece(Address start,
                               std::array<const Outcome *, 2> sides,
                               std::map<Address, Difference> &found) {
  std::array<StringRef, 2> bytes;
  for (auto [own, side] : llvm::zip(bytes, sides))
    if (auto piece = side->pieces.find(start); piece != side->pieces.end())
      own = piece->second;
  size_t size = std::max(bytes[0].size(), bytes[1].size());
  for (StringRef &own : bytes)
    if (own.empty())
      own = {static_cast<const char *>(pointerTo(start)), size};
  auto bitsAt = [&](size_t side, size_t offset, size_t count) {
    uint64_t bits = 0;
    std::memcpy(&bits, bytes[side].data() + offset,
                std::min(count, size - offset));
    return bits;
  };
  for (size_t offset = bytes[0] == bytes[1] ? size : 0; offset < size;
       ++offset) {
    if (bytes[0][offset] == bytes[1][offset])
      continue;
    std::optional<Buffer> buffer = bufferAt(start + offset);
    if (!buffer)
      return;
    // Each code object has its strings and functions at addresses of its own.
    size_t word = offset - std::min<size_t>(offset, (start + offset) % 8);
    if (sides[0]->image.holds(bitsAt(0, word, 8)) &&
        sides[1]->image.holds(bitsAt(1, word, 8)))
      continue;
    unsigned width = elementBytes(*buffer);
    Difference one{*buffer, start + offset};
    offset -= std::min<size_t>(offset, (one.address - buffer->start) % width);
    one.bits = {bitsAt(0, offset, width), bitsAt(1, offset, width)};
    offset += width - 1;
    if (isForgiven(one))
      continue;
    Difference &first = found.try_emplace(buffer->start, one).first->second;
    ++first.count;
    first.farthest = std::max(first.farthest, one.distance());
  }
}

std::vector<Difference> Differences::between(const Outcome &left,
                                             const Outcome &right) {
  std::set<Address> starts;
  for (const Outcome *side : {&left, &right})
    for (const auto &[start, bytes] : side->pieces)
      starts.insert(start);
  std::map<Address, Difference> byBuffer;
  for (Address start : starts)
    comparePiece(start, {&left, &right}, byBuffer);
  std::vector<Difference> found;
  llvm::append_range(found, llvm::make_second_range(byBuffer));
  std::ranges::stable_sort(
      found, {}, [](const Difference &one) { return one.buffer.rank; });
  return found;
}

bool Differences::changesAnything(const Outcome &outcome) const {
  return llvm::any_of(llvm::make_first_range(outcome.pieces),
                      [&](Address start) { return bufferAt(start); });
}

} // namespace kiln
