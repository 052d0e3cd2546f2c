// A macro cannot affect a header in which its name never comes up. Text does
// not tell, since names can be pasted together. So the preprocessor is asked:
// the names are poisoned, which makes each use of one an error. The defines
// whose names it reports are then given to it, and it is asked about the others
// again.

#include "FrontEnd/HeaderSurvey.h"

#include "JobRunner/Jobs.h"
#include "Support/Text.h"
#include "Support/Wire.h"

#include "llvm/ADT/StringExtras.h"

#include <set>

using llvm::StringRef;

namespace kiln {

/// These would keep the value that they had when the headers were precompiled.
constexpr StringRef fleetingMacros[] = {"__BASE_FILE__", "__DATE__", "__TIME__",
                                        "__TIMESTAMP__"};

static bool isInWord(char letter) {
  return llvm::isAlnum(letter) || letter == '_';
}

static bool hasWord(StringRef source, StringRef word) {
  auto inWord = [&](size_t at) {
    return at < source.size() && isInWord(source[at]);
  };
  for (size_t at = source.find(word); at != StringRef::npos;
       at = source.find(word, at + 1))
    if (!inWord(at - 1) && !inWord(at + word.size()))
      return true;
  return false;
}

static StringRef nameOf(StringRef define) {
  return define.take_until([](char c) { return c == '=' || c == '('; });
}

/// The result's `output` is clang's complaints, if it has any.
static JobResult preprocess(const Context &context, const Clang &clang,
                            llvm::ArrayRef<std::string> flags,
                            llvm::ArrayRef<std::string> defines,
                            const std::set<StringRef> &poisoned,
                            const Blob &directives) {
  // The file of -imacros is read before those that clang includes by itself.
  Clang::Run run{.arguments = {"-imacros", Clang::inputPath(1)},
                 .inputs = {directives, Blob("#pragma GCC poison " +
                                             llvm::join(poisoned, " ") + "\n")},
                 .listHeaders = true};
  llvm::append_range(run.arguments, flags);
  for (const std::string &define : defines)
    run.arguments.push_back("-D" + define);
  run.arguments.insert(run.arguments.end(),
                       {"-w", "-ferror-limit=0", "-S", "-Xclang", "-Eonly",
                        Clang::inputPath(0), "-o", "-"});
  auto work = [&]() -> llvm::Expected<JobResult> {
    KILN_ASSIGN(JobResult ran, clang.run(run));
    JobResult result{.filesRead = ran.filesRead,
                     .whyUncached = ran.whyUncached};
    if (ran.failed())
      result.made = Blob("error\n" + ran.log);
    // clang may have been killed.
    if (ran.failed() && !StringRef(ran.log).contains("poisoned"))
      result.doNotCache("the preprocessor fails on them");
    return result;
  };
  return runCached(context,
                   wire::encode(clang.identity(), run.arguments, run.inputs),
                   work)
      .result;
}

llvm::Expected<HeaderSurvey> surveyHeaders(const Context &context,
                                           const Clang &clang,
                                           llvm::ArrayRef<std::string> flags,
                                           const Blob &directives) {
  const std::vector<std::string> &all = context.options.list(Option::Define);
  // Poison does not act in the values of other defines, so they are searched.
  std::string mentions = llvm::join(flags, " ");
  mentions = replaceAll(replaceAll(mentions, "-D", " "), "-U", " ");
  while (true) {
    HeaderSurvey survey;
    std::set<StringRef> poisoned(std::begin(fleetingMacros),
                                 std::end(fleetingMacros));
    bool mentionsMore = false;
    for (const std::string &define : all) {
      StringRef name = nameOf(define);
      if (!name.empty() && llvm::all_of(name, isInWord) &&
          !hasWord(mentions, name)) {
        poisoned.insert(name);
        continue;
      }
      survey.defines.push_back(define);
      if (std::string line = "\n" + define + "\n";
          !StringRef(mentions).contains(line)) {
        mentions += line;
        mentionsMore = true;
      }
    }
    if (mentionsMore)
      continue;
    JobResult result =
        preprocess(context, clang, flags, survey.defines, poisoned, directives);
    KILN_TRY(takeErrors(result.diagnostics));
    survey.files = std::move(result.filesRead);
    StringRef complaints = result.as<Blob>().str();
    if (complaints.empty()) {
      survey.obstacle = result.whyUncached;
      return survey;
    }
    for (const std::string &define : all)
      if (StringRef name = nameOf(define); poisoned.contains(name) &&
                                           hasWord(complaints, name) &&
                                           !hasWord(mentions, name)) {
        mentions += text(" {0} ", name);
        mentionsMore = true;
      }
    if (mentionsMore)
      continue;
    survey.obstacle = "the preprocessor fails on them";
    for (StringRef macro : fleetingMacros)
      if (hasWord(complaints, macro))
        survey.obstacle = text("they use {0}", macro);
    return survey;
  }
}

} // namespace kiln
