// The `exec` command. It becomes the program, with the stand-in for HIP
// preloaded, and hands its options on as KILN_* variables.

#include "Commands.h"
#include "Console.h"

#include "Compile/Replacements.h"
#include "Runtime/Checks/Settings.h"
#include "Runtime/Device.h"
#include "Runtime/JitVariables.h"
#include "Support/Text.h"
#include "UserFiles/Inputs.h"
#include "Workers/Installation.h"

#include "llvm/ADT/StringExtras.h"

#include <unistd.h>

using llvm::StringRef;

namespace kiln {

/// The program may change its folder.
static llvm::Expected<std::string> withAbsolutePath(Option option,
                                                    StringRef value) {
  if (!llvm::is_contained({Option::Dump, Option::Replace, Option::Reference,
                           Option::Html, Option::CheckReport},
                          option))
    return value.str();
  auto [stage, file] = value.split('=');
  std::string absolute = option == Option::Replace && parseStage(stage)
                             ? (stage + "=" + absolutePath(file)).str()
                             : absolutePath(value);
  if (option == Option::Replace && StringRef(absolute).contains(';'))
    return failIn(absolute, "exec cannot pass on a path with a semicolon");
  return absolute;
}

static llvm::Error exportOptions(const Options &options) {
  for (const OptionInfo &info : optionTable()) {
    if (!(info.traits & ForExec) || !options.has(info.id))
      continue;
    std::vector<std::string> values;
    for (const std::string &value : options.list(info.id)) {
      KILN_ASSIGN(values.emplace_back(), withAbsolutePath(info.id, value));
    }
    ::setenv(info.variable().c_str(), llvm::join(values, ";").c_str(), 1);
  }
  return llvm::Error::success();
}

/// After what is there, since a sanitizer's runtime has to come first.
static void appendToVariable(const char *name, StringRef value) {
  const char *earlier = ::getenv(name);
  std::string start = earlier && *earlier ? text("{0}:", earlier) : "";
  ::setenv(name, (start + value.str()).c_str(), 1);
}

static llvm::Error preloadStandIn() {
  std::string folder = helperPath("");
  if (StringRef(folder).find_first_of(":;$") != StringRef::npos)
    return failIn(folder, "the dynamic linker cannot preload from a path that "
                          "holds ':', ';' or '$'");
  // LD_PRELOAD splits at spaces, but LD_LIBRARY_PATH does not.
  bool hasSpace = StringRef(folder).contains(' ');
  if (hasSpace) {
    const char *earlier = ::getenv("LD_LIBRARY_PATH");
    ::setenv("LD_LIBRARY_PATH",
             (earlier && *earlier ? folder + ":" + earlier : folder).c_str(),
             1);
  }
  for (StringRef suffix : {".7", ".6", ".5", ""}) {
    std::string name = ("libamdhip64.so" + suffix).str();
    if (!stampOf(helperPath(name)))
      return failIn(helperPath(name), "this part of kiln is missing");
    appendToVariable("LD_PRELOAD", hasSpace ? name : helperPath(name));
  }
  return llvm::Error::success();
}

/// What is wrong with the options is best said before the program starts.
static llvm::Error prepare(const Options &given, const std::string &program) {
  auto session = std::make_shared<Session>(given);
  KILN_ASSIGN(Options options, session->effectiveOptions({}));
  KILN_TRY(Replacements::read(options).takeError());
  KILN_TRY(JitVariables::read(session->environment(), /*forOpenMp=*/false)
               .takeError());
  KILN_TRY(checkPageHasProfile(options));
  KILN_ASSIGN(CheckSettings checks,
              CheckSettings::read(options, session->environment()));
  FileLedger files;
  noteNamedFiles({{program}}, options, files);
  KILN_TRY(checks.claimFiles(files));
  if (!checks.reference.empty())
    KILN_TRY(mapFile(checks.reference).takeError());
  StringRef name = options.text(Option::Device);
  if (name.starts_with_insensitive("cuda") ||
      name.starts_with_insensitive("hip"))
    return wrongUsage("exec runs programs on emu:CHIP; on {0}, run the "
                      "program by itself",
                      printable(name));
  if (!name.empty())
    KILN_TRY(Device::open(session, name).takeError());
  KILN_TRY(exportOptions(options));
  return preloadStandIn();
}

int runExec(const Invocation &invocation) {
  if (llvm::Error error = prepare(invocation.options, invocation.operands[0]))
    return printFailure(std::move(error), /*json=*/false);
  std::vector<std::string> words = invocation.operands;
  std::vector<char *> arguments(words.size() + 1, nullptr);
  for (auto [argument, word] : llvm::zip(arguments, words))
    argument = word.data();
  ::execvp(arguments[0], arguments.data());
  std::string reason = lastError();
  if (!StringRef(words[0]).contains('/') && stampOf(words[0]))
    reason += text("; did you mean ./{0}?", words[0]);
  return printFailure(failIn(words[0], "cannot run: {0}", reason),
                      /*json=*/false);
}

} // namespace kiln
