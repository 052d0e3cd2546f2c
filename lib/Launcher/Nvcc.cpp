// nvcc does some of its jobs within itself, such as writing the depfile, and
// gives the others to a shell. So it stays in charge, and kiln stands in for
// its device tools: nvcc's profile says where those are, and variables can take
// the profile's place.

#include "Launcher/CachedTool.h"
#include "Launcher/Compilers.h"
#include "Launcher/Edits.h"
#include "Launcher/Figures.h"
#include "Launcher/Launcher.h"
#include "Support/FileTransaction.h"
#include "Support/Wire.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

using llvm::StringRef;
using llvm::sys::path::filename;

namespace kiln {

constexpr StringRef deviceTools[] = {"cicc", "ptxas", "nvlink"};
/// Tells a stand-in the folder of the command that it belongs to.
constexpr StringRef folderVariable = "KILN_INTERNAL_BUILD_FOLDER";

namespace {
/// What `--dryrun` tells.
struct NvccListing {
  std::map<std::string, std::string> profile;
  bool runsDeviceTools = false;
  unsigned assemblies = 0;
  Words outputs;
};
} // namespace

static NvccListing parseListing(StringRef listing, StringRef folder) {
  NvccListing found;
  for (StringRef line : llvm::split(listing, '\n')) {
    if (!line.consume_front("#$ "))
      continue;
    auto [name, value] = line.split('=');
    if (!name.contains(' ')) {
      found.profile[name.str()] = value;
      continue;
    }
    StringRef tool = filename(line.split(' ').first.trim('"'));
    found.runsDeviceTools |= llvm::is_contained(deviceTools, tool);
    found.assemblies += tool == "ptxas";
    StringRef output = line.rsplit(" -o \"").second.split('"').first;
    if (output.empty())
      output = line.split("--create=\"").second.split('"').first;
    if (!output.empty() && !output.starts_with(folder))
      found.outputs.emplace_back(output);
  }
  return found;
}

static bool hasOption(const Words &words,
                      std::initializer_list<StringRef> names) {
  return llvm::any_of(words, [&](StringRef word) {
    return llvm::is_contained(names, word.split('=').first);
  });
}

/// In bin/ the stand-ins, and in real/ what they stand for.
static llvm::Error linkTools(const std::string &folder, StringRef searchPath) {
  llvm::SmallVector<StringRef> places;
  searchPath.split(places, ':', -1, /*KeepEmpty=*/false);
  for (StringRef part : {"bin", "real", "records"})
    KILN_TRY(createFolders(joinPath(folder, part)));
  for (StringRef tool : deviceTools) {
    auto real = llvm::sys::findProgramByName(tool, places);
    if (!real)
      return fail("its {0} was not found", tool);
    for (const auto &[part, file] :
         {std::pair{"bin/", ownPath()}, {"real/", absolutePath(*real)}})
      if (auto error =
              llvm::sys::fs::create_link(file, joinPath(folder, part + tool)))
        return fail("a link to {0} cannot be made: {1}", file, error.message());
  }
  return llvm::Error::success();
}

static Words variablesFor(const Build &build, NvccListing listing) {
  std::string standIns = joinPath(build.folder, "bin");
  listing.profile["CICC_PATH"] = standIns;
  listing.profile["PATH"].insert(0, standIns + ":");
  listing.profile["TMPDIR"] = build.folder;
  listing.profile[folderVariable.str()] = build.folder;
  const Options &options = build.context.options;
  for (const OptionInfo &info : optionTable())
    if ((info.traits & ForCc) && options.has(info.id))
      listing.profile[info.variable()] = llvm::join(options.list(info.id), ";");
  Words entries;
  for (const auto &[name, value] : listing.profile)
    entries.push_back(text("{0}={1}", name, value));
  return entries;
}

static llvm::Error readRecords(const Build &build, Attempt &attempt) {
  std::string records = joinPath(build.folder, "records");
  for (const std::string &name : listFolder(records)) {
    KILN_ASSIGN(Blob bytes, readFile(joinPath(records, name)));
    if (auto record = wire::decode<DeviceRecord>(bytes))
      attempt.records.push_back(std::move(*record));
  }
  return llvm::Error::success();
}

/// With threads, nvcc fails with another status, and says the same many times.
static llvm::Error runInThreads(const Build &build, const Command &command,
                                Attempt &attempt) {
  KILN_ASSIGN(Tool nvcc, Tool::start(command));
  bool succeeded = nvcc.succeeds();
  KILN_TRY(readRecords(build, attempt));
  attempt.exitStatus = succeeded ? 0 : 1;
  if (succeeded || attempt.failsForItsOwnReasons())
    nvcc.printed().show();
  else
    attempt.whyUnchanged = "one of its jobs failed";
  return llvm::Error::success();
}

llvm::Expected<Attempt> runWithNvcc(const Build &build, const Words &words) {
  if (hasOption(words, {"--dryrun", "-dryrun"}))
    return Attempt{"it only lists its jobs"};
  if (hasOption(words, {"-"}))
    return Attempt{"it reads or writes a stream", /*makesDeviceCode=*/true};
  Words asking = words;
  asking.insert(asking.begin() + 1, "--dryrun");
  KILN_ASSIGN(Tool dry,
              Tool::start(Tool::command(asking, {"TMPDIR=" + build.folder})));
  if (!dry.succeeds())
    return Attempt{"it does not list its jobs with --dryrun"};
  NvccListing listing = parseListing(dry.printed().errors, build.folder);
  if (!listing.runsDeviceTools)
    return Attempt{"it makes no device code"};
  Attempt attempt{.makesDeviceCode = true, .outputs = listing.outputs};
  if (hasOption(words, {"--keep", "-keep", "--save-temps", "-save-temps"}))
    attempt.whyUnchanged = "it keeps its intermediate files";
  else if (hasOption(words, {"--run", "-run"}))
    attempt.whyUnchanged = "it runs the program too";
  else if (listing.profile["NVVMIR_LIBRARY_DIR"].empty())
    attempt.whyUnchanged = "it has no profile that names libdevice";
  else
    attempt.whyUnchanged = llvm::toString(
        linkTools(build.folder, listing.profile["CICC_PATH"] + ":" +
                                    listing.profile["PATH"]));
  if (!attempt.whyUnchanged.empty())
    return attempt;

  Words command = {words[0], "--dont-use-profile"};
  if (!hasOption(words, {"--libdevice-directory", "-ldir"}))
    command.push_back("--libdevice-directory=" +
                      listing.profile["NVVMIR_LIBRARY_DIR"]);
  llvm::append_range(command, llvm::drop_begin(words));
  unsigned threads = std::min(build.context.options.jobs(), listing.assemblies);
  Words variables = variablesFor(build, listing);
  if (threads > 1 && !hasOption(words, {"--threads", "-t"})) {
    command.push_back(text("--threads={0}", threads));
    KILN_TRY(runInThreads(build, Tool::command(command, variables), attempt));
  } else {
    KILN_ASSIGN(attempt.exitStatus, runInForeground(command, variables));
    KILN_TRY(readRecords(build, attempt));
  }
  return attempt;
}

/// nvcc names its files tmpxft_PROCESS_THREAD-NUMBER_STEM[.CHIP].EXTENSION.
static std::string stemOf(StringRef path) {
  StringRef name = filename(path);
  if (name.starts_with("tmpxft_"))
    name = name.split('-').second.split('_').second;
  name = llvm::sys::path::stem(name).split(".compute_").first;
  return name.split(".sm_").first.str();
}

static StringRef chipOf(const Words &words) {
  for (StringRef word : words)
    if (word.consume_front("-arch=") || word.consume_front("--arch="))
      return word;
  return valueOf(words, "-arch");
}

static llvm::Expected<int> standIn(const Build &build, Words words,
                                   DeviceRecord &record) {
  const Options &options = build.context.options;
  std::string tool = filename(words[0]).str();
  std::string output = valueOf(words, "-o").str();
  words[0] = realPath(joinPath(build.folder, "real/" + tool));
  // With -ptx, a ptxas without an output only checks the file.
  record.name = stemOf(output.empty() ? words.back() : output) +
                (tool == "nvlink" ? "" : ".cu");
  record.account = text("{0} for {1} ", tool, chipOf(words));
  record.isRelocatable = llvm::is_contained(words, "--device-c");
  ToolOutcome outcome;
  if (tool != "nvlink") {
    KILN_ASSIGN(outcome, tool == "ptxas" ? runPtxas(build, words, record)
                                         : runCachedTool(build, words));
    if (outcome.succeeded)
      outcome.printed.show();
  }
  record.account += outcome.succeeded ? outcome.account : "ran";
  record.diagnostics = outcome.warnings;
  // By itself, a tool that failed gives its own words and status.
  KILN_ASSIGN(int status, outcome.succeeded ? 0 : runInForeground(words));
  if (status != 0 || output.empty())
    return status;
  if (llvm::is_contained(words, "-olto") || llvm::is_contained(words, "-lto")) {
    if (wantsEdits(options))
      record.diagnostics.push_back({options.flag(Option::StrictReplace)
                                        ? Severity::Error
                                        : Severity::Warning,
                                    "nothing is dumped or replaced: with "
                                    "-dlto, the code does not come from PTX",
                                    record.name});
  } else if (output.ends_with(".ptx")) {
    KILN_TRY(applyEdits(build, output, record));
  }
  if (tool != "cicc" && wantsFigures(options)) {
    KILN_ASSIGN(record.image, readFile(output));
  }
  // It only links what the compiles have offered for editing.
  record.wasEditable |= tool == "nvlink";
  return status;
}

bool isNvccStandIn(StringRef program) {
  return llvm::is_contained(deviceTools, filename(program)) &&
         !Environment().get(folderVariable).empty();
}

llvm::Expected<int> standInForNvccTool(const Words &words) {
  KILN_ASSIGN(Options options, optionsOfBuild({}));
  Session session(withoutLimits(options));
  std::string folder = session.environment().get(folderVariable).str();
  DeviceRecord record;
  int status = 1;
  record.fail(session.within({.options = options}, [&](const Context &context) {
    return standIn({session, context, folder}, words, record).moveInto(status);
  }));
  KILN_TRY(
      writeFile(joinPath(folder, text("records/{0}-{1}", filename(words[0]),
                                      filename(valueOf(words, "-o")))),
                Blob(wire::encode(record))));
  return status;
}

} // namespace kiln
