// `kiln completions`: scripts for bash, zsh and fish, from the tables of
// commands and options.

#include "Completions.h"

#include "Console.h"

#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;
using Words = std::vector<std::string>;

namespace kiln {
namespace {

/// What may follow an option or a command.
struct Values {
  enum Kind : uint8_t { None, Free, Files, Folders, Listed };
  Kind kind;
  /// With spaces between them.
  std::string words;
};

} // namespace

static Values valuesOf(const OptionInfo &info) {
  if (info.kind == OptionKind::Flag)
    return {Values::None};
  if (info.kind == OptionKind::Choice)
    return {Values::Listed, replaceAll(info.values, "|", " ")};
  if (info.id == Option::Target) {
    Words ids;
    for (const Target &target : allTargets())
      ids.push_back(target.id());
    return {Values::Listed, llvm::join(ids, " ")};
  }
  if (info.values == "DIR")
    return {Values::Folders};
  bool namesFiles = info.values.contains("FILE") || info.values == "PATH";
  return {namesFiles ? Values::Files : Values::Free};
}

static Values operandsOf(const CommandInfo &command) {
  if (command.operandName.empty())
    return {Values::None};
  // The help for these is their list: "stats, prune or clear".
  if (command.operandName == "ACTION" || command.operandName == "SHELL")
    return {Values::Listed,
            replaceAll(replaceAll(command.operandHelp, ",", ""), " or ", " ")};
  return {Values::Files};
}

static std::vector<OptionInfo> optionsOf(const CommandInfo &command) {
  std::vector<OptionInfo> options;
  llvm::copy_if(
      optionTable(), std::back_inserter(options),
      [&](const OptionInfo &info) { return info.traits & command.trait; });
  return options;
}

static Words flagsOf(const OptionInfo &info) {
  Words flags = {"--" + info.key.str()};
  if (info.shortFlag)
    flags.push_back({'-', info.shortFlag});
  return flags;
}

static std::string bashAction(const Values &values) {
  switch (values.kind) {
  case Values::Files:
    return "compopt -o default 2>/dev/null";
  case Values::Folders:
    return "compopt -o dirnames 2>/dev/null";
  case Values::Listed:
    return "words='" + values.words + "'";
  default:
    return ":";
  }
}

static void printBash(llvm::raw_ostream &out) {
  out << R"(# bash completion for kiln
_kiln() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}
  local words=
  # bash breaks --key=value into three words.
  if [[ $current == = ]]; then current=
  elif [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD-2]}
  fi
  if ((COMP_CWORD == 1)); then
    words='--help --version)";
  for (const CommandInfo &command : commands())
    out << " " << command.name;
  out << "'\n  else\n    case $previous in\n";
  for (const OptionInfo &info : optionTable())
    if ((info.traits & ForAnyAction) && info.kind != OptionKind::Flag)
      out << text("    {0}) {1} ;;\n", llvm::join(flagsOf(info), "|"),
                  bashAction(valuesOf(info)));
  out << "    *)\n      case ${COMP_WORDS[1]}:$current in\n";
  for (const CommandInfo &command : commands()) {
    out << text("      {0}:-*) words='--help", command.name);
    for (const OptionInfo &info : optionsOf(command))
      out << " --" << info.key;
    out << text("' ;;\n      {0}:*) {1} ;;\n", command.name,
                bashAction(operandsOf(command)));
  }
  out << R"(      esac ;;
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -F _kiln kiln
)";
}

static std::string zshEscaped(StringRef help) {
  std::string escaped;
  for (char c : help)
    (escaped += StringRef("[]:\\").contains(c) ? "\\" : "") += c;
  return escaped;
}

static std::string zshAction(const Values &values) {
  switch (values.kind) {
  case Values::Files:
    return ":file:_files";
  case Values::Folders:
    return ":folder:_files -/";
  case Values::Listed:
    return ":word:(" + values.words + ")";
  default:
    return values.kind == Values::Free ? ":value: " : "";
  }
}

static void printZsh(llvm::raw_ostream &out) {
  out << "#compdef kiln\n_kiln() {\n  if ((CURRENT == 2)); then\n"
         "    local -a subcommands=(\n";
  for (const CommandInfo &command : commands())
    out << "      "
        << quoteForShell(text("{0}:{1}", command.name, command.summary))
        << "\n";
  out << "    )\n    _describe command subcommands\n    return\n  fi\n"
         "  shift words\n  ((CURRENT--))\n  case $words[1] in\n";
  for (const CommandInfo &command : commands()) {
    out << text("  {0}) _arguments -S '--help[Show the help]'", command.name);
    for (const OptionInfo &info : optionsOf(command))
      for (const std::string &flag : flagsOf(info)) {
        StringRef joiner = flag.size() == 2 ? "+" : "=";
        out << " \\\n    "
            << quoteForShell(
                   text("{0}{1}{2}[{3}]{4}",
                        info.kind == OptionKind::List ? "*" : "", flag,
                        info.kind == OptionKind::Flag ? "" : joiner,
                        zshEscaped(info.help), zshAction(valuesOf(info))));
      }
    if (Values operands = operandsOf(command); operands.kind != Values::None)
      out << " \\\n    " << quoteForShell("*" + zshAction(operands));
    out << " ;;\n";
  }
  out << R"(  esac
}
# This file is either loaded from $fpath as the function, or sourced.
if [[ $funcstack[1] == _kiln ]]; then _kiln "$@"; else compdef _kiln kiln; fi
)";
}

static std::string fishQuoted(StringRef word) {
  return "'" + replaceAll(replaceAll(word, "\\", "\\\\"), "'", "\\'") + "'";
}

static std::string fishAction(const Values &values) {
  switch (values.kind) {
  case Values::Files:
    return "-F";
  case Values::Folders:
    return "-f -a '(__fish_complete_directories)'";
  case Values::Listed:
    return "-f -a " + fishQuoted(values.words);
  default:
    return "-f";
  }
}

static void printFish(llvm::raw_ostream &out) {
  out << "# fish completion for kiln\n";
  for (const CommandInfo &command : commands()) {
    out << text("complete -c kiln -n __fish_use_subcommand -f -a {0} -d {1}\n",
                command.name, fishQuoted(command.summary));
    std::string start = text(
        "complete -c kiln -n '__fish_seen_subcommand_from {0}'", command.name);
    out << start << " " << fishAction(operandsOf(command)) << "\n";
    for (const OptionInfo &info : optionsOf(command)) {
      out << start << " -l " << info.key;
      if (info.shortFlag)
        out << " -s " << info.shortFlag;
      if (info.kind != OptionKind::Flag)
        out << " -r " << fishAction(valuesOf(info));
      out << " -d " << fishQuoted(info.help) << "\n";
    }
  }
}

int runCompletions(const Invocation &invocation) {
  std::string shell = llvm::join(invocation.operands, " ");
  if (shell == "bash")
    printBash(llvm::outs());
  else if (shell == "zsh")
    printZsh(llvm::outs());
  else if (shell == "fish")
    printFish(llvm::outs());
  else
    return printFailure(
        wrongUsage("'kiln completions' takes bash, zsh or fish, not '{0}'",
                   printable(shell)),
        false);
  return 0;
}

} // namespace kiln
