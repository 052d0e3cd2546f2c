#include "Session/Session.h"

#include "Check/Check.h"
#include "Compile/Compile.h"
#include "Compile/Fingerprint.h"
#include "Explain/Explain.h"
#include "Inspect/Actions.h"
#include "Patch/Patch.h"
#include "Support/OutOfMemory.h"
#include "Support/Text.h"
#include "UserFiles/Inputs.h"

namespace kiln {
namespace {

struct Action {
  llvm::StringLiteral name;
  unsigned trait;
  llvm::Error (*perform)(const Context &, Result &);
};

constexpr Action actions[] = {
    {"compile", ForCompile, compile},
    {"info", ForInfo, inspect},
    {"diff", ForDiff, compare},
    {"extract", ForExtract, extract},
    {"disasm", ForDisasm, disassemble},
    {"patch", ForPatch, patch},
    {"check", ForCheck, check},
    {"explain", ForExplain, explain},
    {"toolchain", ForCompile, fingerprint},
};

} // namespace

Session::Session(Options defaults)
    : defaults(std::move(defaults)), current(new Resources) {
  variableProblem = llvm::toString(this->defaults.readVariables(variables));
}

Session::~Session() {
  if (current.load()->generation == forkGeneration())
    delete current.load();
}

/// What a forked child inherits is the parent's: its workers, and locks that
/// threads which no longer exist may hold. So it is left untouched.
Resources &Session::resources() {
  Resources *seen = current.load();
  if (seen->generation == forkGeneration())
    return *seen;
  auto fresh = std::make_unique<Resources>();
  return current.compare_exchange_strong(seen, fresh.get()) ? *fresh.release()
                                                            : *seen;
}

llvm::Expected<Options> Session::effectiveOptions(const Options &given) const {
  if (!variableProblem.empty())
    return wrongUsage("{0}", variableProblem);
  return given.over(defaults);
}

static llvm::Expected<const Action *> findAction(const Request &request) {
  const Action *action = llvm::find_if(actions, [&](const Action &known) {
    return known.name == request.action;
  });
  if (action == std::end(actions))
    return wrongUsage("unknown action '{0}'; choose compile, info, diff, "
                      "extract, disasm, patch, check or explain",
                      printable(request.action));
  for (const OptionInfo &info : optionTable())
    if (request.options.has(info.id) && !(info.traits & action->trait))
      return wrongUsage("{0} does not take --{1}", action->name, info.key);
  if (request.inputs.empty())
    return wrongUsage("{0} needs an input", action->name);
  return action;
}

Result Session::run(const Request &request) {
  Result result;
  auto perform = [&]() -> llvm::Error {
    KILN_ASSIGN(const Action *action, findAction(request));
    KILN_ASSIGN(Options options, effectiveOptions(request.options));
    if (request.load && request.load->isReference)
      for (Option option : optionsAboutOwnCode)
        options.clear(option);
    Context context{request, std::move(options), variables, resources()};
    noteNamedFiles(request.inputs, context.options, context.files);
    llvm::Error error = action->perform(context, result);
    KILN_ASSERT((error || result.status == Status::Success) &&
                "an action that failed returned success");
    return error;
  };
  result.fail(inFile(request.inputs.empty() ? "" : request.inputs[0].name,
                     catchOutOfMemory([&] {
                       result.fail(perform());
                       return llvm::Error::success();
                     })));
  // What `check --fix` makes is of use even if findings are left.
  if (result.status != Status::Success &&
      (result.status != Status::LimitExceeded || request.action != "check")) {
    result.artifacts.clear();
    result.standardOutput.reset();
  }
  return result;
}

llvm::Error
Session::within(const Request &request,
                llvm::function_ref<llvm::Error(const Context &)> work) {
  KILN_ASSIGN(Options options, effectiveOptions(request.options));
  return work({request, std::move(options), variables, resources()});
}

} // namespace kiln
