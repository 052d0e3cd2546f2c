#include "Binary/Containers/Iree.h"

#include "Binary/ByteReader.h"
#include "Binary/ByteWriter.h"
#include "Binary/Containers/ContainerFormats.h"

#include <flatbuffers/flatbuffers.h>

using flatbuffers::FlatBufferBuilder;
using Table = flatbuffers::Offset<flatbuffers::Table>;
using BlockSize = std::array<uint32_t, 3>;

namespace kiln {

constexpr size_t headerSize = 64;

/// Where a table keeps its field number `index`.
static flatbuffers::voffset_t field(flatbuffers::voffset_t index) {
  return flatbuffers::FieldIndexToOffset(index);
}

static auto createString(FlatBufferBuilder &builder, llvm::StringRef bytes) {
  return builder.CreateString(bytes.data(), bytes.size());
}

static std::string finish(FlatBufferBuilder &builder, Table root,
                          const std::string &identifier) {
  builder.Finish(root, identifier.c_str());
  return {reinterpret_cast<const char *>(builder.GetBufferPointer()),
          builder.GetSize()};
}

std::string writeIreeRocm(const IreeModule &module) {
  FlatBufferBuilder builder;
  std::vector<std::string> names;
  std::vector<BlockSize> blocks;
  for (const KernelSignature &kernel : module.kernels) {
    names.push_back(kernel.launchName());
    blocks.push_back(kernel.block.value_or(BlockSize()));
  }
  auto image = createString(builder, module.image.str());
  auto entryPoints = builder.CreateVectorOfStrings(names);
  auto blockSizes = builder.CreateVectorOfStructs(blocks);
  auto start = builder.StartTable();
  builder.AddOffset(field(0), entryPoints);
  builder.AddOffset(field(1), blockSizes);
  builder.AddOffset(field(2), image);
  return finish(builder, builder.EndTable(start), "ROCM");
}

bool followsIreeConvention(const KernelSignature &kernel) {
  auto constants =
      llvm::ArrayRef(kernel.arguments).drop_while([](const auto &one) {
        return one.isPointer;
      });
  return llvm::all_of(constants, [](const KernelArgument &argument) {
    return !argument.isPointer && argument.size == sizeof(uint32_t);
  });
}

static uint64_t countConstants(const KernelSignature &kernel) {
  uint64_t constants = 0;
  for (const KernelArgument &argument : kernel.arguments)
    if (!argument.isPointer)
      constants += llvm::divideCeil(argument.size, sizeof(uint32_t));
  return constants;
}

llvm::Error checkIreeLimits(const KernelSignature &kernel) {
  // IREE_HAL_{CUDA,HIP}_MAX_DISPATCH_{BINDING,CONSTANT}_COUNT.
  constexpr int mostBindings = 16;
  constexpr uint64_t mostConstants = 64;
  auto bindings =
      std::ranges::count_if(kernel.arguments, &KernelArgument::isPointer);
  if (bindings > mostBindings)
    return fail("kernel '{0}' has {1} pointer arguments, but IREE's runtime "
                "takes at most {2} bindings",
                kernel.name, bindings, mostBindings);
  if (uint64_t constants = countConstants(kernel); constants > mostConstants)
    return fail("kernel '{0}' has {1} words of other arguments than pointers, "
                "but IREE's runtime takes at most {2} constants",
                kernel.name, constants, mostConstants);
  return llvm::Error::success();
}

static Table createExport(FlatBufferBuilder &builder, uint32_t moduleOrdinal,
                          const KernelSignature &kernel,
                          uint32_t dynamicSharedBytes) {
  constexpr uint64_t readOnlyFlag = 1;
  // A kernel cannot tell whether its caller uses a binding table. This allows
  // it, as IREE does for all but constants and variables.
  constexpr uint64_t indirectFlag = 2;
  std::vector<uint64_t> bindings;
  for (const KernelArgument &argument : kernel.arguments)
    if (argument.isPointer)
      bindings.push_back(indirectFlag |
                         (argument.isReadOnly ? readOnlyFlag : 0));
  auto name = createString(builder, kernel.launchName());
  auto bindingFlags = builder.CreateVector(bindings);
  BlockSize block = kernel.block.value_or(BlockSize());
  auto start = builder.StartTable();
  builder.AddElement<uint32_t>(field(0), moduleOrdinal, 0);
  builder.AddOffset(field(1), name);
  builder.AddStruct(field(2), &block);
  builder.AddElement<uint32_t>(field(3), dynamicSharedBytes, 0);
  builder.AddElement<uint32_t>(field(4), countConstants(kernel), 0);
  builder.AddOffset(field(5), bindingFlags);
  return builder.EndTable(start);
}

std::string writeIreeExecutable(llvm::StringRef identifier,
                                llvm::ArrayRef<IreeModule> modules) {
  FlatBufferBuilder builder;
  std::vector<Table> exportTables;
  std::vector<Table> moduleTables;
  for (const IreeModule &module : modules) {
    for (const KernelSignature &kernel : module.kernels)
      exportTables.push_back(createExport(builder, moduleTables.size(), kernel,
                                          module.dynamicSharedBytes));
    auto image = createString(builder, module.image.str());
    auto start = builder.StartTable();
    builder.AddOffset(field(0), image);
    moduleTables.emplace_back(builder.EndTable(start));
  }
  auto exportList = builder.CreateVector(exportTables);
  auto moduleList = builder.CreateVector(moduleTables);
  auto start = builder.StartTable();
  builder.AddOffset(field(0), exportList);
  builder.AddOffset(field(1), moduleList);
  std::string content =
      finish(builder, builder.EndTable(start), identifier.str());

  ByteWriter header{identifier.str()};
  header.put<uint32_t>(0); // The version.
  header.put<uint64_t>(content.size());
  header.padTo(headerSize);
  return header.bytes + content;
}

static bool hasIreeHeader(llvm::StringRef bytes) {
  return bytes.starts_with({"HIP1\0\0\0\0", 8}) ||
         bytes.starts_with({"CDA1\0\0\0\0", 8});
}

bool isIree(llvm::StringRef bytes) {
  // Releases between the original format and today's had no header.
  return hasIreeHeader(bytes) ||
         (llvm::is_contained({"ROCM", "HIP1", "CDA1"}, bytes.substr(4, 4)) &&
          bytes[3] == '\0');
}

// FlatBuffers' own reader needs generated code and aligned bytes. These return
// offsets into `buffer`.

static llvm::Expected<uint64_t> wordAt(llvm::StringRef buffer, uint64_t at) {
  KILN_ASSIGN(llvm::StringRef word, sliceOf(buffer, at, 4));
  return fieldAt<uint32_t>(word, 0);
}

static llvm::Expected<uint64_t> follow(llvm::StringRef buffer, uint64_t at) {
  KILN_ASSIGN(uint64_t distance, wordAt(buffer, at));
  return at + distance;
}

/// What field `index` of `table` points at.
static llvm::Expected<uint64_t> followField(llvm::StringRef buffer,
                                            uint64_t table, unsigned index) {
  KILN_ASSIGN(uint64_t back, wordAt(buffer, table));
  KILN_ASSIGN(
      llvm::StringRef layout,
      sliceOf(buffer, table - static_cast<int32_t>(back), field(index) + 2));
  auto position = fieldAt<uint16_t>(layout, field(index));
  if (fieldAt<uint16_t>(layout, 0) < layout.size() || position == 0)
    return fail("the table at offset {0} lacks its code", table);
  return follow(buffer, table + position);
}

llvm::Expected<Container> readIree(const Blob &bytes) {
  llvm::StringRef all = bytes.str();
  Container executable{.kind = ContainerKind::Iree, .bytes = bytes};
  auto addImage = [&](uint64_t table, unsigned index) -> llvm::Error {
    KILN_ASSIGN(uint64_t string, followField(all, table, index));
    KILN_ASSIGN(uint64_t size, wordAt(all, string));
    executable.entries.push_back({.offset = string + 4, .size = size});
    return sliceOf(all, string + 4, size, "its code").takeError();
  };
  KILN_ASSIGN(uint64_t root, follow(all, hasIreeHeader(all) ? headerSize : 0));
  if (all.substr(4, 4) == "ROCM") {
    // In October 2023, sizes of shared memory took field 2 from the code.
    bool hasMoved = !llvm::errorToBool(followField(all, root, 3).takeError());
    KILN_TRY(addImage(root, hasMoved ? 3 : 2));
    return executable;
  }
  KILN_ASSIGN(uint64_t modules, followField(all, root, 1));
  KILN_ASSIGN(uint64_t count, wordAt(all, modules));
  for (uint64_t index = 1; index <= std::min(count, limits::entries + 1);
       ++index) {
    KILN_ASSIGN(uint64_t module, follow(all, modules + (4 * index)));
    KILN_TRY(addImage(module, 0));
  }
  return executable;
}

} // namespace kiln
