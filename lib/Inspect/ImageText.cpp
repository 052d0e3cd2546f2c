#include "Inspect/ImageText.h"
#include "Binary/Elf.h"
#include "Binary/Nvidia/PtxKernels.h"
#include "Compile/Checking.h"
#include "JobRunner/Jobs.h"
#include "JobRunner/Toolchain.h"
#include "Support/Process.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using llvm::StringRef;

namespace kiln {

static llvm::Expected<ImageText> listAmd(const Context &context, Artifact image,
                                         llvm::ArrayRef<std::string> kernels) {
  ImageText made;
  KILN_ASSIGN(image, linkedIfObject(context, image, made.warnings));
  KILN_ASSIGN(
      JobResult result,
      runQuietJob(context, {DisassembleTask{kernels}, image}, made.warnings));
  made.text = result.as<Blob>();
  return made;
}

static llvm::Expected<std::string> findNvdisasm(const Context &context) {
  std::vector<std::string> folders;
  if (context.options.has(Option::CudaPath)) {
    folders = {joinPath(context.options.text(Option::CudaPath), "bin")};
  } else {
    Search root = Toolchain(context.options, context.environment).cudaRoot();
    if (!root.found.empty())
      folders = {joinPath(root.found, "bin")};
    llvm::append_range(folders, context.environment.programFolders());
    folders.push_back(helperPath("deps/cuda/bin"));
  }
  for (const std::string &folder : folders)
    if (std::string path = joinPath(folder, "nvdisasm");
        llvm::sys::fs::can_execute(path))
      return absolutePath(path);
  return fail("SASS needs nvdisasm, which was not found; searched {0}; install "
              "the CUDA toolkit or NVIDIA's wheel nvidia-cuda-nvdisasm, and "
              "name its folder with --cuda-path",
              llvm::join(folders, ", "));
}

llvm::Expected<std::string> runNvdisasm(const Context &context,
                                        const Artifact &cubin,
                                        llvm::ArrayRef<std::string> kernels,
                                        llvm::StringRef option) {
  KILN_ASSIGN(std::string program, findNvdisasm(context));
  Command command{{program, "--print-code"}};
  if (!option.empty())
    command.arguments.push_back(option.str());
  KILN_ASSIGN(Elf elf, Elf::read(cubin.bytes.str()));
  std::vector<std::string> numbers;
  for (auto [number, symbol] : llvm::enumerate(elf.symbols))
    if (llvm::is_contained(kernels, symbol.name))
      numbers.push_back(std::to_string(number));
  if (!numbers.empty())
    llvm::append_values(command.arguments, "--cuda-function-index",
                        llvm::join(numbers, ","));
  command.arguments.push_back(descriptorPath(firstProgramFile));
  KILN_ASSIGN(Descriptor input, createMemoryFile(cubin.bytes.str()));
  KILN_ASSIGN(Descriptor output, createMemoryFile());
  KILN_ASSIGN(
      ProgramOutput ran,
      runProgram(command, {input.get()}, context.deadline(), -1, output.get()));
  std::optional<std::string> sass = readAll(output.get());
  if (!ran.failure.empty() || !sass)
    return fail("{0} {1}: {2}", program, ran.failure,
                printable(StringRef(ran.printed).trim()));
  return std::move(*sass);
}

llvm::Expected<ImageText> imageAsText(const Context &context,
                                      const Artifact &image,
                                      llvm::ArrayRef<std::string> kernels) {
  switch (image.format) {
  case Format::CodeObject:
  case Format::AmdObject:
    return listAmd(context, image, kernels);
  case Format::Cubin: {
    KILN_ASSIGN(std::string sass, runNvdisasm(context, image, kernels));
    return ImageText{Blob(text("{0}\n{1}", sassHeading, sass))};
  }
  case Format::Ptx:
    return ImageText{kernels.empty()
                         ? image.bytes
                         : Blob(keepPtxKernels(image.bytes.str(), kernels))};
  default:
    return fail("it is {0}, not machine code or PTX",
                infoOf(image.format).description);
  }
}

} // namespace kiln
