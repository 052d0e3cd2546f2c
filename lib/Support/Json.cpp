#include "Support/Json.h"

namespace kiln {

llvm::Error forEachJsonBracket(llvm::StringRef json,
                               llvm::function_ref<void(size_t, int)> visit) {
  constexpr int deepest = 64;
  int depth = 0;
  bool inString = false;
  for (size_t at = 0; at < json.size(); ++at) {
    char c = json[at];
    if (c == '\\') {
      ++at;
    } else if (c == '"') {
      inString = !inString;
    } else if (!inString && (c == '[' || c == '{')) {
      if (++depth > deepest)
        return fail("at offset {0}, the JSON is nested more than {1} deep", at,
                    deepest);
      visit(at, depth);
    } else if (!inString && (c == ']' || c == '}') && depth > 0) {
      visit(at, depth--);
    }
  }
  return llvm::Error::success();
}

llvm::Expected<llvm::json::Value> parseJson(llvm::StringRef json) {
  KILN_TRY(forEachJsonBracket(json, [](size_t, int) {}));
  return llvm::json::parse(json);
}

} // namespace kiln
