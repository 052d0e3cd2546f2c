#include "Binary/Iree.h"

#include "Binary/ByteWriter.h"

#include <flatbuffers/flatbuffers.h>

using flatbuffers::FlatBufferBuilder;
using Table = flatbuffers::Offset<flatbuffers::Table>;
using BlockSize = std::array<uint32_t, 3>;

namespace kiln {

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
    names.push_back(kernel.name);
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

static Table createExport(FlatBufferBuilder &builder, uint32_t moduleOrdinal,
                          const KernelSignature &kernel) {
  constexpr uint64_t readOnlyFlag = 1;
  // A kernel cannot tell whether its caller uses a binding table. This allows
  // it, as IREE does for all but constants and variables.
  constexpr uint64_t indirectFlag = 2;
  std::vector<uint64_t> bindings;
  uint32_t constants = 0;
  for (const KernelArgument &argument : kernel.arguments) {
    if (argument.isPointer)
      bindings.push_back(indirectFlag |
                         (argument.isReadOnly ? readOnlyFlag : 0));
    else
      constants += llvm::divideCeil(argument.size, sizeof(uint32_t));
  }
  auto name = createString(builder, kernel.name);
  auto bindingFlags = builder.CreateVector(bindings);
  BlockSize block = kernel.block.value_or(BlockSize());
  auto start = builder.StartTable();
  builder.AddElement<uint32_t>(field(0), moduleOrdinal, 0);
  builder.AddOffset(field(1), name);
  builder.AddStruct(field(2), &block);
  // Field 3 is dynamic shared memory, which a kernel does not declare.
  builder.AddElement<uint32_t>(field(4), constants, 0);
  builder.AddOffset(field(5), bindingFlags);
  return builder.EndTable(start);
}

std::string writeIreeExecutable(llvm::StringRef identifier,
                                llvm::ArrayRef<IreeModule> modules) {
  constexpr size_t headerSize = 64;
  FlatBufferBuilder builder;
  std::vector<Table> exportTables;
  std::vector<Table> moduleTables;
  for (const IreeModule &module : modules) {
    for (const KernelSignature &kernel : module.kernels)
      exportTables.push_back(
          createExport(builder, moduleTables.size(), kernel));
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

} // namespace kiln
