#include "Codegen/LlvmDiagnostics.h"

#include "Support/Demangle.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/Regex.h"

using llvm::dyn_cast;
using llvm::StringRef;

namespace kiln {

constexpr llvm::StringLiteral removalPass =
    "amdgpu-remove-incompatible-functions";

std::string quoteSymbol(StringRef name) { return "'" + demangled(name) + "'"; }

/// "Running pass 'NAME' on function '@NAME'", if the back end is at one.
static std::string currentStep() {
  for (const auto *entry = static_cast<const llvm::PrettyStackTraceEntry *>(
           llvm::SavePrettyStackState());
       entry; entry = entry->getNextEntry()) {
    std::string line;
    llvm::raw_string_ostream stream(line);
    entry->print(stream);
    if (StringRef(line).contains(" on function "))
      return line;
  }
  return "";
}

static std::string currentFunction() {
  return StringRef(currentStep())
      .split(" on function ")
      .second.trim("'\"@\n")
      .str();
}

/// Intrinsics and symbols that `message` names point closer than a function.
static void addAnchors(Diagnostic &diagnostic, StringRef function) {
  StringRef message = diagnostic.message;
  if (size_t at = message.find("llvm."); at != StringRef::npos)
    diagnostic.anchors.push_back(
        ("@" + message.substr(at).take_until([](char c) {
          return !llvm::isAlnum(c) && c != '.' && c != '_';
        })).str());
  // The back end's "fsin" is the IR's "llvm.sin".
  for (StringRef before : {"no libcall available for f", "the operation 'f"})
    if (StringRef operation = message.split(before).second; !operation.empty())
      diagnostic.anchors.push_back(
          ("@llvm." + operation.take_while(llvm::isAlnum)).str());
  if (!function.empty())
    diagnostic.anchors.push_back(("@" + function).str());
}

static std::string inFunction(StringRef function, StringRef target,
                              StringRef cause) {
  return text("cannot compile {0}{1}: {2}",
              function.empty() ? "this" : quoteSymbol(function),
              target.empty() ? "" : (" for " + target).str(), cause);
}

namespace {
class Handler : public llvm::DiagnosticHandler {
public:
  explicit Handler(const Compilation &compilation)
      : result(compilation.result), target(compilation.target.id()),
        origin(compilation.origin) {
    for (StringRef word : compilation.options.list(Option::Remarks))
      wanted[word.split('=').first] =
          llvm::Regex(word.contains('=') ? word.split('=').second : ".*");
  }

  bool handleDiagnostics(const llvm::DiagnosticInfo &info) override;
  bool isPassedOptRemarkEnabled(StringRef pass) const override {
    return (watchRemovals && pass == removalPass) || isWanted("-Rpass", pass) ||
           DiagnosticHandler::isPassedOptRemarkEnabled(pass);
  }
  bool isMissedOptRemarkEnabled(StringRef pass) const override {
    return isWanted("-Rpass-missed", pass) ||
           DiagnosticHandler::isMissedOptRemarkEnabled(pass);
  }
  bool isAnalysisRemarkEnabled(StringRef pass) const override {
    return isWanted("-Rpass-analysis", pass) ||
           DiagnosticHandler::isAnalysisRemarkEnabled(pass);
  }
  bool isAnyRemarkEnabled() const override {
    return watchRemovals || !wanted.empty() ||
           DiagnosticHandler::isAnyRemarkEnabled();
  }

  bool watchRemovals = false;

private:
  std::string describe(const llvm::DiagnosticInfo &info,
                       Diagnostic &diagnostic) const;

  bool isWanted(StringRef flag, StringRef pass) const {
    auto found = wanted.find(flag);
    return found != wanted.end() && found->second.match(pass);
  }
  void addRemark(const llvm::DiagnosticInfoOptimizationBase &remark);

  /// The passes whose remarks each of clang's -Rpass flags asks for.
  llvm::StringMap<llvm::Regex> wanted;
  JobResult &result;
  std::string target;
  StringRef origin;
};
} // namespace

static std::string printed(const llvm::DiagnosticInfo &info) {
  std::string message;
  llvm::raw_string_ostream stream(message);
  llvm::DiagnosticPrinterRawOStream printer(stream);
  info.print(printer);
  return StringRef(message).trim().str();
}

/// Returns the cause, and adds to `diagnostic` where it lies.
std::string Handler::describe(const llvm::DiagnosticInfo &info,
                              Diagnostic &diagnostic) const {
  if (const auto *assembly = dyn_cast<llvm::DiagnosticInfoSrcMgr>(&info)) {
    const llvm::SMDiagnostic &problem = assembly->getSMDiag();
    StringRef line = problem.getLineContents().trim();
    if (line.empty())
      return problem.getMessage().str();
    diagnostic.anchors = {line.str(), line.split(' ').first.str()};
    return text("{0} in the inline assembly '{1}'", problem.getMessage(), line);
  }
  if (const auto *unsupported =
          dyn_cast<llvm::DiagnosticInfoUnsupported>(&info))
    return unsupported->getMessage().str();
  if (const auto *limit = dyn_cast<llvm::DiagnosticInfoResourceLimit>(&info))
    return text("{0} ({1}) exceeds the limit ({2})", limit->getResourceName(),
                limit->getResourceSize(), limit->getResourceLimit());
  std::string message = printed(info);
  StringRef cause = message;
  cause.consume_front("<unknown>:0:0: ");
  return cause.str();
}

static const llvm::DiagnosticInfoWithLocationBase *
withLocation(const llvm::DiagnosticInfo &info) {
  if (llvm::isa<llvm::DiagnosticInfoUnsupported,
                llvm::DiagnosticInfoResourceLimit,
                llvm::DiagnosticInfoOptimizationBase,
                llvm::DiagnosticInfoGenericWithLoc>(info))
    return static_cast<const llvm::DiagnosticInfoWithLocationBase *>(&info);
  return nullptr;
}

static void locate(const llvm::DiagnosticInfoWithLocationBase &info,
                   Diagnostic &diagnostic) {
  if (!info.isLocationAvailable())
    return;
  diagnostic.file = info.getLocation().getRelativePath();
  diagnostic.line = info.getLocation().getLine();
  diagnostic.column = info.getLocation().getColumn();
}

void Handler::addRemark(const llvm::DiagnosticInfoOptimizationBase &remark) {
  Diagnostic note{Severity::Note,
                  text("{0} [{1}]", StringRef(remark.getMsg()).rtrim(),
                       remark.getPassName()),
                  origin.str()};
  locate(remark, note);
  addAnchors(note, remark.getFunction().getName());
  result.diagnostics.push_back(std::move(note));
}

bool Handler::handleDiagnostics(const llvm::DiagnosticInfo &info) {
  const auto *remark = dyn_cast<llvm::DiagnosticInfoOptimizationBase>(&info);
  bool removal = remark && remark->getPassName() == removalPass;
  if (!removal && info.getSeverity() != llvm::DS_Error &&
      info.getSeverity() != llvm::DS_Warning) {
    if (!remark || remark->isEnabled())
      result.log += printed(info) + "\n";
    if (remark && remark->isEnabled() && !wanted.empty())
      addRemark(*remark);
    return true;
  }

  Diagnostic diagnostic{.file = origin.str()};
  const auto *located = withLocation(info);
  std::string function =
      located ? located->getFunction().getName().str() : currentFunction();
  if (located)
    locate(*located, diagnostic);
  std::string cause = describe(info, diagnostic);
  if (removal)
    cause = text("{0}, so LLVM would drop the function",
                 StringRef(remark->getMsg()).split("': ").second);
  if (info.getSeverity() == llvm::DS_Warning) {
    diagnostic.severity = Severity::Warning;
    diagnostic.message = cause;
  } else {
    // What follows the first error is mostly its consequence.
    if (result.failed())
      return true;
    diagnostic.message = inFunction(function, target, cause);
  }
  addAnchors(diagnostic, function);
  result.diagnostics.push_back(std::move(diagnostic));
  return true;
}

void reportLlvmDiagnostics(Compilation &compilation) {
  compilation.context->setDiagnosticHandler(
      std::make_unique<Handler>(compilation));
}

void watchForDroppedFunctions(llvm::LLVMContext &context) {
  const_cast<Handler *>(
      static_cast<const Handler *>(context.getDiagHandlerPtr()))
      ->watchRemovals = true;
}

Diagnostic explainFatalError(StringRef reason, StringRef target) {
  std::string cause = reason.trim().split('\n').first.str();
  StringRef rest = cause;
  if (rest.consume_front("Cannot select: intrinsic %"))
    cause = text("the target has no instruction for {0}", rest);
  else if (rest.consume_front("Cannot select: "))
    cause = text("the target has no instruction for the operation '{0}'",
                 rest.split(" = ").second.split(" 0x").first.split(" t").first);
  else if (rest.starts_with("Do not know how to"))
    cause = text("an operation has a type that the target lacks ({0})",
                 rest.rtrim("!."));
  else if (rest.contains("libcall") || rest.contains("library call"))
    cause = text("an operation needs a run-time library that GPUs lack ({0})",
                 rest.rtrim("!."));
  std::string function = currentFunction();
  Diagnostic diagnostic{.message = inFunction(function, target, cause)};
  addAnchors(diagnostic, function);
  return diagnostic;
}

Diagnostic explainCrash(StringRef signal, StringRef target) {
  std::string step = currentStep();
  StringRef pass =
      StringRef(step).split(" on function ").first.split("pass ").second;
  return explainFatalError(
      pass.empty() ? text("LLVM crashed ({0})", signal)
                   : text("LLVM's pass {0} fails on it ({1}); it may use "
                          "something that the chip lacks",
                          pass, signal),
      target);
}

void blameGeneratedLine(Diagnostic &diagnostic, StringRef generated) {
  StringRef function;
  StringRef culprit;
  uint32_t number = 0;
  for (StringRef line : llvm::split(generated, '\n')) {
    if (++number == diagnostic.line) {
      culprit = line.trim();
      break;
    }
    if (line.contains(".entry "))
      function = line.split(".entry ").second.split('(').first;
    else if (line.ends_with(",@function"))
      function = line.split(".type").second.split(',').first.trim();
  }
  if (!culprit.empty()) {
    diagnostic.message += text(", at '{0}' on line {1} of the generated code",
                               replaceAll(culprit, "\t", " "), diagnostic.line);
    diagnostic.anchors.push_back(culprit.take_until(llvm::isSpace).str());
  }
  diagnostic.line = diagnostic.column = 0;
  addAnchors(diagnostic, function);
}

} // namespace kiln
