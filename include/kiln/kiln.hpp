// Owning C++17 wrappers for the C API; see kiln.h. Nothing here throws.
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
#ifndef KILN_KILN_HPP
#define KILN_KILN_HPP

#include "kiln/kiln.h"

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kiln {
inline namespace v1 {

class Request {
public:
  explicit Request(const std::string &action = "compile")
      : handle(kiln_request_create(action.c_str()), kiln_request_destroy) {}

  Request &set(const std::string &key, const std::string &value = "1") {
    kiln_request_set(get(), key.c_str(), value.c_str());
    return *this;
  }
  Request &append(const std::string &key, const std::string &value) {
    kiln_request_append(get(), key.c_str(), value.c_str());
    return *this;
  }
  Request &addInput(const std::string &name, std::string_view bytes) {
    kiln_request_add_input(get(), name.c_str(), bytes.data(), bytes.size());
    return *this;
  }
  Request &addFile(const std::string &path) {
    kiln_request_add_file(get(), path.c_str());
    return *this;
  }
  /// From any thread.
  void cancel() const { kiln_request_cancel(get()); }

  kiln_request *get() const { return handle.get(); }

private:
  std::unique_ptr<kiln_request, void (*)(kiln_request *)> handle;
};

/// The views that it returns live as long as it does.
class Result {
public:
  explicit Result(kiln_result *owned) : handle(owned, kiln_result_destroy) {}

  explicit operator bool() const { return kiln_result_error(get()) == nullptr; }
  /// Empty on success.
  std::string_view error() const {
    return *this ? "" : kiln_result_error(get());
  }
  std::string_view report() const { return kiln_result_report(get()); }

  std::vector<std::string> names() const {
    std::vector<std::string> all;
    while (const char *name = kiln_result_name(get(), all.size()))
      all.emplace_back(name);
    return all;
  }
  std::optional<std::string_view> artifact(const std::string &name) const {
    size_t size = 0;
    const void *bytes = kiln_result_get(get(), name.c_str(), &size);
    if (!bytes)
      return std::nullopt;
    return std::string_view(static_cast<const char *>(bytes), size);
  }

  kiln_result *get() const { return handle.get(); }

private:
  std::unique_ptr<kiln_result, void (*)(kiln_result *)> handle;
};

class Session {
public:
  using Options = std::vector<std::pair<std::string, std::string>>;

  explicit Session(const Options &defaults = {})
      : handle(create(defaults), kiln_session_destroy) {}

  Result run(const Request &request) const {
    return Result(kiln_run(get(), request.get()));
  }

  kiln_session *get() const { return handle.get(); }

private:
  static kiln_session *create(const Options &defaults) {
    std::vector<const char *> words;
    for (const auto &[key, value] : defaults)
      words.insert(words.end(), {key.c_str(), value.c_str()});
    words.push_back(nullptr);
    return kiln_session_create(words.data());
  }

  std::unique_ptr<kiln_session, void (*)(kiln_session *)> handle;
};

} // namespace v1
} // namespace kiln

#endif
