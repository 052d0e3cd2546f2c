#include "FrontEnd/PrecompiledHeaders.h"

#include "Driver/FilesRead.h"
#include "Driver/Jobs.h"
#include "Driver/Locations.h"
#include "FrontEnd/SourceFlags.h"
#include "Support/Wire.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln {

static StringRef skipComments(StringRef source) {
  while (true) {
    source = source.ltrim();
    if (source.starts_with("//") && !source.split('\n').first.ends_with("\\"))
      source = source.split('\n').second;
    else if (source.consume_front("/*"))
      source = source.split("*/").second;
    else
      return source;
  }
}

/// The includes before anything that could affect them. The source includes
/// them again, which their guards make a no-op.
static std::string leadingIncludes(const SourceFile &source,
                                   const Options &options) {
  std::string lines;
  for (StringRef rest = skipComments(source.content.bytes.str());;) {
    std::optional<Include> include = parseInclude(rest.split('\n').first);
    if (!include || findOwnHeader(*include, source.name, options))
      return lines;
    lines += text("#include <{0}>\n", include->name);
    rest = skipComments(rest.substr(include->name.end() - rest.begin() + 1));
  }
}

static bool hasWord(StringRef source, StringRef word) {
  auto inWord = [&](size_t at) {
    return at < source.size() &&
           (llvm::isAlnum(source[at]) || source[at] == '_');
  };
  for (size_t at = source.find(word); at != StringRef::npos;
       at = source.find(word, at + 1))
    if (!inWord(at - 1) && !inWord(at + word.size()))
      return true;
  return false;
}

/// The defines that some header mentions. Leaving the others out lets all the
/// variants of an autotuner share one file.
static std::vector<std::string>
definesThatMatter(llvm::ArrayRef<std::string> defines,
                  llvm::ArrayRef<FileRead> headers) {
  std::vector<bool> matters(defines.size());
  for (const FileRead &header :
       defines.empty() ? decltype(headers)() : headers) {
    Blob content =
        llvm::expectedToOptional(readFile(header.path)).value_or(Blob());
    for (auto [index, define] : llvm::enumerate(defines))
      matters[index] =
          matters[index] ||
          hasWord(content.str(), StringRef(define).take_until([](char c) {
            return c == '=' || c == '(';
          }));
  }
  std::vector<std::string> kept;
  for (auto [index, define] : llvm::enumerate(defines))
    if (matters[index])
      kept.push_back(define);
  return kept;
}

std::optional<JobResult> precompileHeaders(const Context &context,
                                           const Clang &clang,
                                           llvm::ArrayRef<std::string> flags,
                                           const SourceFile &source) {
  // The file names local paths, and is too large to send to other machines.
  Context local = context;
  local.options.clear(Option::RemoteCache);
  // Options given to clang directly could name headers or macros.
  bool hasHiddenInputs =
      llvm::any_of(local.options.list(Option::ClangOption), [](StringRef word) {
        return word.starts_with("-i") || word.starts_with("-I") ||
               word.starts_with("--include");
      });
  if (local.options.flag(Option::NoCache) || hasHiddenInputs ||
      !diskCacheFor(local.options, local.environment))
    return std::nullopt;

  const std::vector<std::string> &allDefines =
      local.options.list(Option::Define);
  std::vector<std::string> defines;
  // A define can bring in further headers, which may mention further defines.
  for (size_t round = 0; round <= allDefines.size(); ++round) {
    Clang::Run run{flags,
                   std::nullopt,
                   {Blob(leadingIncludes(source, local.options))},
                   /*listHeaders=*/true};
    for (const std::string &define : defines)
      run.arguments.push_back("-D" + define);
    run.arguments.insert(
        run.arguments.end(),
        {"-S", "-Xclang", "-emit-pch", "-Xclang", "-fpch-instantiate-templates",
         "-Xclang", "-fno-pch-timestamp", Clang::inputPath(0), "-o", "-"});
    JobResult result =
        runCached(
            local, wire::encode(clang.identity(), run.arguments, run.inputs),
            [&]() -> llvm::Expected<JobResult> {
              KILN_ASSIGN(JobResult built, clang.run(run));
              watchForNewHeaders(local.options.list(Option::Include), built);
              return built;
            })
            .result;
    // Compiling without it gives the messages their right include stacks.
    if (!result.log.empty() || result.failed())
      return std::nullopt;
    std::vector<std::string> mentioned =
        definesThatMatter(allDefines, result.filesRead);
    if (llvm::all_of(mentioned, [&](const std::string &define) {
          return llvm::is_contained(defines, define);
        }))
      return result;
    defines = std::move(mentioned);
  }
  return std::nullopt;
}

} // namespace kiln
