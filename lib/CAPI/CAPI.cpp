#include "kiln/kiln.h"

#include "CAPI/Handles.h"
#include "Support/OutOfMemory.h"

#include "llvm/ADT/StringExtras.h"

#include <mutex>

using namespace kiln;

// NOLINTBEGIN(readability-identifier-naming): the C API's names.

struct kiln_request {
  Request request;
  std::atomic<bool> cancelled = false;
  std::string problem;
};

struct kiln_result {
  Report report;
  std::string error;
  /// Copies, since loaders need them aligned and PTX terminated.
  std::vector<std::pair<std::string, std::string>> artifacts;
  mutable std::once_flag jsonWritten;
  mutable std::string json;
};

static void keepFirst(std::string &problem, llvm::Error error) {
  std::string message = llvm::toString(std::move(error));
  if (problem.empty())
    problem = std::move(message);
}

static llvm::Error setOption(Options &options, const char *key,
                             const char *value, bool append) {
  if (!key || !value)
    return wrongUsage("the option '{0}' has no value", key ? key : "");
  return options.parse(key, value, append);
}

llvm::Expected<Options> kiln::parsePairs(const char *const *pairs) {
  Options options;
  for (; pairs && pairs[0]; pairs += 2)
    KILN_TRY(setOption(options, pairs[0], pairs[1], /*append=*/true));
  return options;
}

std::string kiln::errorLines(llvm::ArrayRef<Diagnostic> diagnostics) {
  std::vector<std::string> errors;
  for (const Diagnostic &diagnostic : diagnostics)
    if (diagnostic.severity == Severity::Error)
      errors.push_back(diagnostic.headline());
  return llvm::join(errors, "\n");
}

std::string kiln::reportAsJson(const Report &report) {
  std::string json;
  Result failed;
  failed.fail(catchOutOfMemory([&] {
    json = toJson(report);
    return llvm::Error::success();
  }));
  return failed.status == Status::Success ? json : toJson(failed.report);
}

uint32_t kiln_api_version() { return KILN_API_VERSION; }

kiln_session *kiln_session_create(const char *const *keys_and_values) {
  Options defaults;
  std::string problem =
      llvm::toString(parsePairs(keys_and_values).moveInto(defaults));
  return new kiln_session{std::make_shared<Session>(std::move(defaults)),
                          std::move(problem)};
}

void kiln_session_destroy(kiln_session *session) { delete session; }

kiln_request *kiln_request_create(const char *action) {
  auto *created = new kiln_request;
  created->request.action = action ? action : "";
  created->request.cancelled = &created->cancelled;
  return created;
}

void kiln_request_destroy(kiln_request *request) { delete request; }

void kiln_request_set(kiln_request *request, const char *key,
                      const char *value) {
  keepFirst(request->problem,
            setOption(request->request.options, key, value, /*append=*/false));
}

void kiln_request_append(kiln_request *request, const char *key,
                         const char *value) {
  keepFirst(request->problem,
            setOption(request->request.options, key, value, /*append=*/true));
}

void kiln_request_add_input(kiln_request *request, const char *name,
                            const void *bytes, size_t size) {
  keepFirst(
      request->problem, catchOutOfMemory([&] {
        request->request.inputs.push_back(
            {name && *name ? name : "module",
             Blob(bytes ? std::string(static_cast<const char *>(bytes), size)
                        : "")});
        return llvm::Error::success();
      }));
}

void kiln_request_add_file(kiln_request *request, const char *path) {
  request->request.inputs.push_back({path ? path : ""});
}

void kiln_request_cancel(kiln_request *request) { request->cancelled = true; }

static Result run(kiln_session *session, const kiln_request *request) {
  Result refused;
  if (!session || !request)
    refused.fail(wrongUsage("kiln_run needs a session and a request"));
  else if (!session->problem.empty() || !request->problem.empty())
    refused.fail(wrongUsage(
        "{0}", session->problem.empty() ? request->problem : session->problem));
  else
    return session->session->run(request->request);
  return refused;
}

kiln_result *kiln_run(kiln_session *session, const kiln_request *request) {
  Result result = run(session, request);
  auto *owned = new kiln_result;
  result.fail(catchOutOfMemory([&] {
    for (NamedArtifact &artifact : result.artifacts)
      owned->artifacts.emplace_back(std::move(artifact.name),
                                    artifact.bytes.str());
    return llvm::Error::success();
  }));
  if (result.status != Status::Success)
    owned->artifacts.clear();
  owned->error = errorLines(result.report.diagnostics);
  owned->report = std::move(result.report);
  return owned;
}

void kiln_result_destroy(kiln_result *result) { delete result; }

const char *kiln_result_error(const kiln_result *result) {
  return result->error.empty() ? nullptr : result->error.c_str();
}

const char *kiln_result_report(const kiln_result *result) {
  std::call_once(result->jsonWritten,
                 [&] { result->json = reportAsJson(result->report); });
  return result->json.c_str();
}

const char *kiln_result_name(const kiln_result *result, size_t index) {
  return index < result->artifacts.size()
             ? result->artifacts[index].first.c_str()
             : nullptr;
}

const void *kiln_result_get(const kiln_result *result, const char *name,
                            size_t *size) {
  auto found = llvm::find_if(result->artifacts, [&](const auto &artifact) {
    return name && artifact.first == name;
  });
  bool exists = found != result->artifacts.end();
  if (size)
    *size = exists ? found->second.size() : 0;
  return exists ? found->second.c_str() : nullptr;
}

// NOLINTEND(readability-identifier-naming)
