// Parses the command line, by the tables of commands and options.

#include "Commands.h"
#include "Console.h"

#include "Launcher/Launcher.h"
#include "Support/OutOfMemory.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/Path.h"

#include <CLI/CLI.hpp>
#include <malloc.h>

using namespace kiln;

constexpr const char *overview = R"(Examples:
  kiln compile saxpy.mlir -t gfx942,sm_90 -o out/
  kiln info out/saxpy-gfx942.hsaco
  kiln compile --help

Exit status: 0 success, 1 the work failed, 2 wrong usage, 3 a limit was broken
or a check found something.)";

static std::string wrapChoices(llvm::StringRef choices) {
  constexpr size_t width = 56;
  std::string lines;
  for (llvm::StringRef choice : llvm::split(choices, '|')) {
    if (!lines.empty())
      lines += lines.size() - (lines.rfind('\n') + 1) > width ? ",\n" : ", ";
    lines += choice;
  }
  return lines;
}

static CLI::Option *addOption(CLI::App &parser, const OptionInfo &info) {
  std::string names = "--" + info.key.str();
  if (info.shortFlag)
    names = text("-{0},{1}", info.shortFlag, names);
  if (info.id == Option::Target)
    names += ",--offload-arch";
  CLI::Option *option = nullptr;
  if (info.kind == OptionKind::Flag) {
    option = parser.add_flag(names)->description(info.help.str());
  } else {
    bool isLongChoice =
        info.kind == OptionKind::Choice && info.values.size() > 12;
    option = parser.add_option(names)
                 ->description(isLongChoice ? text("{0}:\n{1}", info.help,
                                                   wrapChoices(info.values))
                                            : info.help.str())
                 ->type_name(isLongChoice ? "WORD" : info.values.str())
                 ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
  return option->group(info.group == "General" ? "Options" : info.group.str());
}

static llvm::Error explainExtra(const CommandInfo &command,
                                llvm::StringRef word) {
  if (!word.starts_with("-"))
    return wrongUsage("'kiln {0}' takes no '{1}'", command.name,
                      printable(word));
  word = word.split('=').first;
  std::vector<std::string> flags;
  for (const OptionInfo &info : optionTable())
    if (info.traits & command.trait)
      flags.push_back("--" + info.key.str());
  std::string suggestion = nearest(word, flags);
  std::string advice = suggestion.empty()
                           ? "--help lists the options"
                           : "did you mean '" + suggestion + "'?";
  if (command.trait == ForExec)
    advice = "put -- before the program, if the option is the program's" +
             (suggestion.empty() ? "" : ", or " + advice);
  return wrongUsage("unknown option '{0}' for 'kiln {1}'; {2}", printable(word),
                    command.name, advice);
}

/// All words from the compiler on are the compiler's.
static void markEndOfOptions(const CLI::App &parser,
                             std::vector<std::string> &words) {
  bool isValue = false;
  for (auto word = words.begin(); word != words.end() && *word != "--";
       ++word) {
    if (!isValue && !word->starts_with("-")) {
      words.insert(word, "--");
      return;
    }
    const CLI::Option *option = parser.get_option_no_throw(*word);
    isValue = !isValue && option && option->get_expected_min() > 0;
  }
}

/// Nothing if help was asked for, and printed.
static llvm::Expected<std::optional<Invocation>>
parse(const CommandInfo &command, std::vector<std::string> words) {
  CLI::App parser(command.summary.str(), "kiln " + command.name.str());
  parser.footer(command.examples.empty() ? "" : command.examples.str() + "\n")
      ->allow_extras();
  parser.get_formatter()->column_width(32);
  Invocation invocation;
  if (!command.operandName.empty())
    parser
        .add_option(command.operandName.str(), invocation.operands,
                    command.operandHelp.str())
        ->type_name("");
  std::vector<std::pair<const OptionInfo *, CLI::Option *>> options;
  for (const OptionInfo &info : optionTable())
    if (info.traits & command.trait)
      options.emplace_back(&info, addOption(parser, info));

  if (command.trait == ForCc)
    markEndOfOptions(parser, words);
  // CLI11 would take "[a,b]" for a list, even there.
  auto dashes = command.operandName.empty() ? words.end()
                                            : std::ranges::find(words, "--");
  std::vector<std::string> verbatim(dashes + (dashes != words.end()),
                                    words.end());
  words.erase(dashes, words.end());

  std::ranges::reverse(words); // As CLI11 wants them.
  try {
    parser.parse(words);
  } catch (const CLI::CallForHelp &) {
    llvm::outs() << parser.help();
    return std::nullopt;
  } catch (const CLI::ParseError &error) {
    return wrongUsage("{0}", error.what());
  }
  for (const std::string &extra : parser.remaining())
    if (extra != "--")
      return explainExtra(command, extra);
  llvm::append_range(invocation.operands, verbatim);
  for (auto [info, option] : options)
    for (const std::string &value : option->results())
      KILN_TRY(invocation.options.parse(info->key, value, /*append=*/true));
  if (!command.operandName.empty() && invocation.operands.empty())
    return wrongUsage("'kiln {0}' needs {1}: {2}", command.name,
                      command.operandName, command.operandHelp);
  return invocation;
}

static void printOverview(llvm::raw_ostream &stream) {
  stream << "kiln compiles GPU kernels for AMD and NVIDIA, and shows what it "
            "made.\n\nUsage: kiln COMMAND [OPTIONS]\n\nCommands:\n";
  for (const CommandInfo &command : commands())
    stream << text("  {0,-12} {1}\n", command.name, command.summary);
  stream << "\n" << overview << "\n";
}

static llvm::Expected<int> dispatch(std::vector<std::string> words) {
  if (words.empty()) {
    printOverview(llvm::errs());
    return static_cast<int>(Status::WrongUsage);
  }
  if (words[0] == "help" && words.size() > 1)
    words = {words[1], "--help"};
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    printOverview(llvm::outs());
    return 0;
  }
  if (words[0] == "--version") {
    llvm::outs() << "kiln " KILN_VERSION " (LLVM " LLVM_VERSION_STRING ")\n";
    return 0;
  }
  std::vector<std::string> names;
  for (const CommandInfo &command : commands()) {
    names.push_back(command.name.str());
    if (command.name != words[0])
      continue;
    KILN_ASSIGN(auto invocation,
                parse(command, {words.begin() + 1, words.end()}));
    return invocation ? command.run(*invocation) : 0;
  }
  std::string suggestion = nearest(words[0], names);
  return wrongUsage("unknown command '{0}'; {1}", printable(words[0]),
                    suggestion.empty() ? "choose " + listWith("or", names)
                                       : "did you mean '" + suggestion + "'?");
}

/// Under another name, the program stands in for another.
static llvm::Expected<int> runAs(const std::string &program,
                                 std::vector<std::string> words) {
  if (llvm::sys::path::filename(program).ends_with("hipcc"))
    return runHipcc(words);
  if (!isNvccStandIn(program))
    return dispatch(std::move(words));
  words.insert(words.begin(), program);
  return standInForNvccTool(words);
}

// NOLINTNEXTLINE(bugprone-exception-escape): CLI11 throws only while parsing.
int main(int argc, char **argv) {
  // Reuse large buffers, rather than map each and fault its pages in.
  ::mallopt(M_MMAP_THRESHOLD, 16 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 32 << 20);
  std::vector<std::string> words(argv + 1, argv + argc);
  int status = 0;
  if (llvm::Error error = catchOutOfMemory(
          [&] { return runAs(argv[0], words).moveInto(status); }))
    status =
        printFailure(std::move(error), llvm::is_contained(words, "--json"));
  return finishOutput(status);
}
