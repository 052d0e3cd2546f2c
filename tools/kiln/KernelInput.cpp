#include "KernelInput.h"

#include "Npy.h"

#include "Support/Files.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {

constexpr unsigned deepestStruct = 16;

static llvm::Expected<KernelInput> parseTyped(StringRef word) {
  StringRef name = word.take_while(llvm::isAlnum);
  StringRef rest = word.drop_front(name.size());
  const ElementType *type = findElementType(name);
  if (!type && (rest.starts_with(":") || rest.starts_with("[")))
    return fail("the types are {0}", listElementTypes());
  if (rest.consume_front(":")) {
    KILN_ASSIGN(Array array, Array::parse(*type, "", rest));
    return KernelInput{KernelInput::Value, std::move(array)};
  }
  auto [extents, content] = rest.split(']');
  if (!extents.consume_front("[") || !rest.contains(']') ||
      (!content.empty() && !content.starts_with("=")))
    return fail("write a scalar as i32:6, and a buffer as f32[256], "
                "f32[256]=iota, f32[256]=7, f32[]=1,2,3 or @x.npy");
  KILN_ASSIGN(Array array,
              Array::parse(*type, extents.trim(),
                           content.empty()
                               ? std::nullopt
                               : std::optional(content.drop_front().trim())));
  return KernelInput{KernelInput::Buffer, std::move(array)};
}

static llvm::Expected<KernelInput> parseLocal(StringRef shape) {
  if (!shape.contains('[') || !shape.ends_with("]"))
    return fail("local memory has a type and a size but no values, as in "
                "local:f32[64]");
  KILN_ASSIGN(KernelInput input, parseTyped(shape));
  input.kind = KernelInput::Local;
  return input;
}

/// Commas also part the values of one member, but a value has no type.
static bool startsMember(StringRef rest) {
  StringRef next = rest.split(',').first.trim();
  return next.empty() || next == "null" ||
         next.find_first_of(":[{@") != StringRef::npos;
}

/// `inside` is what stands between a struct's braces.
static llvm::Expected<std::vector<StringRef>> splitMembers(StringRef inside) {
  std::vector<StringRef> members;
  size_t start = 0;
  int depth = 0;
  for (auto [at, character] : llvm::enumerate(inside)) {
    depth += (character == '{') - (character == '}');
    if (depth < 0)
      break;
    if (character == ',' && depth == 0 && startsMember(inside.substr(at + 1))) {
      members.push_back(inside.slice(start, at).trim());
      start = at + 1;
    }
  }
  if (depth != 0)
    return fail("its braces do not match");
  members.push_back(inside.substr(start).trim());
  if (llvm::is_contained(members, ""))
    return fail("a member is missing; write a struct as {0}", "{f32[8],i32:6}");
  return members;
}

static llvm::Expected<KernelInput> readBuffer(StringRef file) {
  KILN_ASSIGN(Blob bytes, mapFile(file));
  KernelInput input{.kind = KernelInput::Buffer, .file = file.str()};
  KILN_TRY(inFile(file, readNpy(bytes.str()).moveInto(input.array)));
  return input;
}

static llvm::Error misspelt(StringRef word, llvm::Error reason) {
  constexpr size_t longest = 60;
  return wrongUsage("cannot read the argument '{0}{1}': {2}",
                    printable(word.take_front(longest)),
                    word.size() > longest ? "..." : "",
                    llvm::toString(std::move(reason)));
}

/// `depth` counts the structs around `word`.
static llvm::Expected<KernelInput> parseAt(StringRef word, unsigned depth) {
  if (word == "null")
    return KernelInput{KernelInput::Null};
  if (word.size() > 1 && word.starts_with("@"))
    return readBuffer(word.drop_front());
  StringRef rest = word;
  if (!rest.consume_front("{")) {
    bool isLocal = rest.consume_front("local:");
    if (isLocal && depth)
      return misspelt(word, fail("a struct cannot hold local memory"));
    auto input = isLocal ? parseLocal(rest) : parseTyped(word);
    return input ? std::move(input) : misspelt(word, input.takeError());
  }
  if (depth == deepestStruct)
    return misspelt(word, fail("structs nest at most {0} deep", deepestStruct));
  if (!rest.consume_back("}"))
    return misspelt(word, fail("a struct must end with its closing brace"));
  llvm::Expected<std::vector<StringRef>> members = splitMembers(rest);
  if (!members)
    return misspelt(word, members.takeError());
  KernelInput input{KernelInput::Struct};
  for (StringRef member : *members) {
    KILN_ASSIGN(KernelInput parsed, parseAt(member, depth + 1));
    input.members.push_back(std::move(parsed));
  }
  return input;
}

llvm::Expected<KernelInput> KernelInput::parse(StringRef word) {
  return parseAt(word, 0);
}

static uint64_t alignmentOf(const KernelInput &input) {
  if (input.kind == KernelInput::Value)
    return input.array.type->size;
  if (input.kind != KernelInput::Struct)
    return sizeof input.address;
  uint64_t largest = 1;
  for (const KernelInput &member : input.members)
    largest = std::max(largest, alignmentOf(member));
  return largest;
}

std::string KernelInput::passedBytes() const {
  if (kind == Value)
    return array.bytes;
  if (kind != Struct)
    return {reinterpret_cast<const char *>(&address),
            kind == Local ? sizeof(uint32_t) : sizeof address};
  std::string bytes;
  for (const KernelInput &member : members) {
    bytes.resize(llvm::alignTo(bytes.size(), alignmentOf(member)));
    bytes += member.passedBytes();
  }
  bytes.resize(llvm::alignTo(bytes.size(), alignmentOf(*this)));
  return bytes;
}

std::vector<PlacedBuffer>
findBuffers(llvm::MutableArrayRef<KernelInput> inputs) {
  std::vector<PlacedBuffer> buffers;
  for (auto [index, input] : llvm::enumerate(inputs)) {
    if (input.kind == KernelInput::Buffer)
      buffers.push_back({std::to_string(index), &input});
    for (const PlacedBuffer &inner : findBuffers(input.members))
      buffers.push_back({text("{0}.{1}", index, inner.position), inner.input});
  }
  return buffers;
}

} // namespace kiln
