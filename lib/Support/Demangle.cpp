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

/// Null if it is no C++ name. The nodes live as long as `parser`.
static const Node *parse(ManglingParser<Arena> &parser,
                         llvm::StringRef symbol) {
  return symbol.starts_with("_Z") && symbol.size() <= longestSymbol
             ? parser.parse()
             : nullptr;
}

static const FunctionEncoding *asFunction(const Node *node) {
  return node && node->getKind() == Node::KFunctionEncoding
             ? static_cast<const FunctionEncoding *>(node)
             : nullptr;
}

static std::string print(const Node *node, llvm::StringRef symbol) {
  BoundedBuffer buffer(symbol.size());
  if (node)
    node->print(buffer);
  return !node || buffer.gaveUp ? symbol.str()
                                : std::string(std::string_view(buffer));
}

std::string demangled(llvm::StringRef symbol) {
  ManglingParser<Arena> parser(symbol.begin(), symbol.end());
  return print(parse(parser, symbol), symbol);
}

std::string functionName(llvm::StringRef symbol) {
  ManglingParser<Arena> parser(symbol.begin(), symbol.end());
  const Node *node = parse(parser, symbol);
  return print(asFunction(node) ? asFunction(node)->getName() : node, symbol);
}

std::optional<FunctionParts> functionParts(llvm::StringRef symbol) {
  ManglingParser<Arena> parser(symbol.begin(), symbol.end());
  const FunctionEncoding *function = asFunction(parse(parser, symbol));
  if (!function)
    return std::nullopt;
  // One parameter can be a pack, which only the printed list takes apart.
  BoundedBuffer list(symbol.size());
  function->getParams().printWithComma(list);
  if (list.gaveUp)
    return std::nullopt;
  FunctionParts parts{std::string(function->getName()->getBaseName())};
  int depth = 0;
  for (char c : std::string_view(list)) {
    depth += (c == '(' || c == '<') - (c == ')' || c == '>');
    if (parts.parameterTypes.empty() || (c == ',' && depth == 0))
      parts.parameterTypes.emplace_back();
    if (std::string &type = parts.parameterTypes.back();
        !type.empty() || (c != ',' && c != ' '))
      type += c;
  }
  return parts;
}

} // namespace kiln
