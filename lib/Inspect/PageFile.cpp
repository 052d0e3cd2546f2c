#include "Inspect/PageFile.h"

#include "UserFiles/Outputs.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Base64.h"
#include "llvm/Support/SHA256.h"

using llvm::StringRef;

namespace kiln {

#pragma clang diagnostic ignored "-Wc23-extensions"
constexpr unsigned char palette[] = {
#embed "Palette.css"
};

/// What lets the page's policy allow this text and no other.
static std::string policyHash(llvm::ArrayRef<uint8_t> content) {
  return "sha256-" + llvm::encodeBase64(llvm::SHA256::hash(content));
}

std::string assemblePage(llvm::ArrayRef<uint8_t> markup,
                         llvm::ArrayRef<uint8_t> ownStyle,
                         llvm::ArrayRef<uint8_t> script, StringRef data) {
  std::vector<uint8_t> style(std::begin(palette), std::end(palette));
  llvm::append_range(style, ownStyle);
  std::string page;
  StringRef rest = llvm::toStringRef(markup);
  // One pass over the markup, so that no text of the user's is taken for a
  // mark.
  auto copyUpTo = [&](StringRef mark) -> std::string & {
    auto [head, tail] = rest.split(mark);
    rest = tail;
    return page += head;
  };
  copyUpTo("{{style-hash}}") += policyHash(style);
  copyUpTo("{{script-hash}}") += policyHash(script);
  copyUpTo("{{style}}") += llvm::toStringRef(style);
  copyUpTo("{{data}}");
  // In a script element, only '<' can start something that is not text.
  for (char c : data) {
    if (c == '<')
      page += "\\u003c";
    else
      page += c;
  }
  copyUpTo("{{script}}") += llvm::toStringRef(script);
  return page += rest;
}

llvm::Error writePage(const Context &outer, const Blob &page, Result &result) {
  result.artifacts.push_back({"html", page});
  llvm::StringRef path = outer.options.text(Option::Html);
  if (path == "-" && outer.request.scope != Scope::Whole)
    return llvm::Error::success();
  Context context = outer;
  context.options.set(Option::Output, path.str());
  context.options.clear(Option::Depfile);
  std::string stem = result.report.modules[0].name;
  return writeOutputs(context, {{stem, stem, ".html", page}}, result);
}

} // namespace kiln
