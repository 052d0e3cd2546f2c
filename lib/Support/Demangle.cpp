#include "Support/Demangle.h"

#include "llvm/Demangle/ItaniumDemangle.h"
#include "llvm/Support/Allocator.h"

using namespace llvm::itanium_demangle;

namespace kiln {
namespace {

/// The parser recurses, at worst once for each character.
constexpr size_t longestSymbol = 12000;

class Arena {
public:
  template <typename T, typename... Args>
  T *makeNode(Args &&...args) {
    return new (memory.Allocate<T>()) T(std::forward<Args>(args)...);
  }
  void *allocateNodeArray(size_t size) {
    return static_cast<void *>(memory.Allocate<Node *>(size));
  }

private:
  llvm::BumpPtrAllocator memory;
};

/// Stops printing after a number of steps that grows with the symbol's length.
class BoundedBuffer : public OutputBuffer {
public:
  explicit BoundedBuffer(size_t symbolSize) : limit(4096 + (64 * symbolSize)) {}
  BoundedBuffer(const BoundedBuffer &) = delete;
  BoundedBuffer &operator=(const BoundedBuffer &) = delete;
  ~BoundedBuffer() override { std::free(getBuffer()); }

  void printLeft(const Node &node) override {
    if (step())
      OutputBuffer::printLeft(node);
  }
  void printRight(const Node &node) override {
    if (step())
      OutputBuffer::printRight(node);
  }
  bool gaveUp = false;

private:
  bool step() {
    gaveUp |= ++steps > limit || getCurrentPosition() > limit;
    return !gaveUp;
  }

  size_t limit;
  size_t steps = 0;
};

} // namespace

static std::string print(llvm::StringRef symbol, bool onlyName) {
  if (!symbol.starts_with("_Z") || symbol.size() > longestSymbol)
    return symbol.str();
  ManglingParser<Arena> parser(symbol.begin(), symbol.end());
  const Node *node = parser.parse();
  if (!node)
    return symbol.str();
  if (onlyName && node->getKind() == Node::KFunctionEncoding)
    node = static_cast<const FunctionEncoding *>(node)->getName();
  BoundedBuffer buffer(symbol.size());
  node->print(buffer);
  return buffer.gaveUp ? symbol.str() : std::string(std::string_view(buffer));
}

std::string demangled(llvm::StringRef symbol) { return print(symbol, false); }
std::string functionName(llvm::StringRef symbol) { return print(symbol, true); }

} // namespace kiln
