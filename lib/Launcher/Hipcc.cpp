// What hipcc adds to its arguments before it runs clang.

#include "FrontEnd/SourceFlags.h"
#include "JobRunner/Toolchain.h"
#include "Launcher/Launcher.h"
#include "Workers/Installation.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/StringSaver.h"

using llvm::StringRef;

namespace kiln {
namespace {

struct HipccArguments {
  /// As clang is to get them.
  Words words;
  Words targets;
  bool hasHip = false, links = true, hasLevel = false, hasInput = false;
};

} // namespace

/// The next word is their value, whatever it looks like.
constexpr StringRef flagsWithValue[] = {
    "-o",        "-I",       "-L",       "-D",          "-U",
    "-l",        "-MF",      "-MT",      "-MQ",         "-MJ",
    "-include",  "-imacros", "-isystem", "-iquote",     "-idirafter",
    "-isysroot", "-Xclang",  "-Xlinker", "-mllvm",      "-target",
    "-rpath",    "-z",       "-x",       "-include-pch"};
constexpr StringRef flagsThatStopEarly[] = {"-c",
                                            "-S",
                                            "-E",
                                            "-M",
                                            "-MM",
                                            "-fsyntax-only",
                                            "--cuda-device-only",
                                            "--offload-device-only"};
constexpr StringRef hipExtensions[] = {".hip", ".cu", ".cuh", ".cpp",
                                       ".cxx", ".cc", ".C"};

static HipccArguments translate(llvm::ArrayRef<std::string> arguments,
                                bool takesCxxForHip) {
  HipccArguments found;
  // That of the last -x, and whether the user gave it.
  StringRef language = "none";
  bool isUsersLanguage = false;
  StringRef previous;
  for (StringRef word : arguments) {
    StringRef flag = std::exchange(previous, word);
    if (flag == "-x" || (word.starts_with("-x") && word.size() > 2)) {
      language = flag == "-x" ? word : word.drop_front(2);
      isUsersLanguage = language != "none";
    }
    if (word == "--offload-arch")
      continue;
    if (flag == "--offload-arch") {
      found.targets.emplace_back(word);
      continue;
    }
    if (llvm::is_contained(flagsWithValue, flag) ||
        flag.starts_with("-Xarch_")) {
      previous = "";
    } else if (word.consume_front("--offload-arch=") ||
               word.consume_front("--amdgpu-target=")) {
      found.targets.emplace_back(word);
      continue;
    } else if (word == "-" || !word.starts_with("-")) {
      StringRef extension = llvm::sys::path::extension(word);
      StringRef wanted = extension == ".c" ? "c" : "none";
      if (llvm::is_contained(hipExtensions, extension) &&
          (takesCxxForHip || extension == ".hip" || extension == ".cu"))
        wanted = "hip";
      if (!isUsersLanguage && std::exchange(language, wanted) != wanted)
        found.words.insert(found.words.end(), {"-x", wanted.str()});
      found.hasHip |= language == "hip";
      found.hasInput = true;
    } else {
      if (word == "--genco")
        word = "--cuda-device-only";
      found.links &= !llvm::is_contained(flagsThatStopEarly, word);
      found.hasLevel |= word.starts_with("-O");
    }
    found.words.emplace_back(word);
  }
  return found;
}

static llvm::Expected<Words>
withResponseFiles(llvm::ArrayRef<std::string> arguments, StringRef appended) {
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char *> words;
  for (const std::string &argument : arguments)
    words.push_back(argument.c_str());
  llvm::cl::TokenizeGNUCommandLine(appended, saver, words);
  KILN_TRY(llvm::cl::ExpansionContext(memory, llvm::cl::TokenizeGNUCommandLine)
               .expandResponseFiles(words));
  return Words(words.begin(), words.end());
}

/// hipcc asks the machine's GPUs. Here that is the emulator's chip.
static std::string defaultTargets(const Environment &environment,
                                  const Toolchain &toolchain) {
  if (StringRef named = environment.get("HCC_AMDGPU_TARGET"); !named.empty())
    return named.str();
  StringRef device = environment.get("KILN_DEVICE");
  if (device.consume_front_insensitive("emu:"))
    return device.str();
  // clang refuses a chip that is newer than the device libraries.
  return llvm::sys::fs::exists(joinPath(toolchain.amdLibraries().found,
                                        "oclc_isa_version_942.bc"))
             ? "gfx942"
             : "gfx90a";
}

static Words flagsForLibraries(StringRef folder, const Words &given) {
  if (folder.empty())
    return {};
  Words words = {("--rocm-device-lib-path=" + folder).str()};
  bool flushes = false;
  for (StringRef word : given)
    if (word.ends_with("-flush-denormals-to-zero"))
      flushes = !word.starts_with("-fno-");
  // An older ocml reads this constant, which clang 22 no longer links. Only
  // this option adds a library to the usual ones, and only for the device.
  std::string constant =
      joinPath(folder, text("oclc_daz_opt_{0}.bc", flushes ? "on" : "off"));
  if (llvm::sys::fs::exists(constant))
    words.push_back("--gpu-instrument-lib=" + constant);
  return words;
}

static Words flagsForHip(const Toolchain &toolchain, const HipHeaders &headers,
                         const HipccArguments &given) {
  Words words;
  if (!given.hasLevel)
    words.emplace_back("-O3");
  // clang's own default, version 6, needs the runtime and libraries of 6.3.
  if (std::tuple(headers.major, headers.minor) < std::tuple(6U, 3U))
    words.push_back(
        text("-mcode-object-version={0}", headers.major < 6 ? 4 : 5));
  llvm::append_range(
      words, flagsForLibraries(toolchain.amdLibraries().found, given.words));
  llvm::append_range(words, headers.defines(64));
  if (headers.major < 6)
    words.insert(words.end(), {"-include", helperPath("hip-fences.h")});
  if (llvm::is_contained(given.words, "-mwavefrontsize64"))
    return words;
  std::string all = llvm::join(given.targets, ",");
  for (StringRef name : llvm::split(all, ',')) {
    // clang judges the names.
    std::optional<Target> target =
        llvm::expectedToOptional(Target::parse(name));
    if (!target || !target->amd)
      continue;
    std::string only = "-Xarch_" + target->id();
    for (const std::string &define :
         headers.defines(target->amd->family.waveSize))
      if (!llvm::is_contained(headers.defines(64), define))
        words.insert(words.end(),
                     {only, "-U" + define.substr(2, define.find('=') - 2), only,
                      define});
  }
  return words;
}

llvm::Expected<Words> commandForHipcc(const Options &options,
                                      llvm::ArrayRef<std::string> arguments) {
  Environment environment;
  Toolchain toolchain(options, environment);
  Search clang = toolchain.clang();
  if (clang.found.empty())
    return fail("this needs clang, which was not found; {0}", clang.advice);
  KILN_ASSIGN(HipHeaders headers, HipHeaders::find(toolchain));
  KILN_ASSIGN(Words expanded,
              withResponseFiles(arguments,
                                environment.get("HIPCC_COMPILE_FLAGS_APPEND")));
  HipccArguments given =
      translate(expanded, environment.get("HIP_COMPILE_CXX_AS_HIP") != "0");
  if (std::erase(given.targets, "native") || given.targets.empty())
    given.targets.push_back(defaultTargets(environment, toolchain));

  // Those of these that a command does not use are not the user's fault.
  Words words = {clang.found, "--driver-mode=g++",
                 "--start-no-unused-arguments"};
  words.push_back("--offload-arch=" + llvm::join(given.targets, ","));
  llvm::append_range(words, headers.flags());
  // Build scripts look for this line.
  if (llvm::is_contained(given.words, "--version"))
    (llvm::outs() << text("HIP version: {0}.{1}.0\n", headers.major,
                          headers.minor))
        .flush();
  if (given.hasHip)
    llvm::append_range(words, flagsForHip(toolchain, headers, given));
  words.emplace_back("--end-no-unused-arguments");
  llvm::append_range(words, given.words);
  if (!given.links || !given.hasInput)
    return words;
  words.insert(words.end(), {"--hip-link", "-lpthread"});
  if (!given.hasLevel && !given.hasHip)
    words.emplace_back("-O3");
  if (headers.root != "/usr")
    words.insert(words.end(), {"-Xlinker", "-rpath", "-Xlinker",
                               joinPath(headers.root, "lib")});
  return withResponseFiles(words, environment.get("HIPCC_LINK_FLAGS_APPEND"));
}

} // namespace kiln
