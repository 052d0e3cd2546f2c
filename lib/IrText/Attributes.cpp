// LLVM 23 changed how some attributes are written. An LLVM on either side of
// that change takes the other's strings without a word, and misreads them.

#include "IrText/Respell.h"

#include "llvm/ADT/FloatingPointMode.h"
#include "llvm/ADT/StringExtras.h"

using llvm::DenormalMode;

namespace kiln::irtext {
namespace {

/// What one function or attribute group says about denormals.
struct Denormals {
  std::optional<DenormalMode> all, singles;
  /// The first and last token of each attribute.
  std::vector<std::pair<size_t, size_t>> places;
  bool hasKeyword = false;
  bool hasStrings = false;
};

} // namespace

constexpr std::pair<llvm::StringLiteral, DenormalMode::DenormalModeKind>
    modeWords[] = {{"ieee", DenormalMode::IEEE},
                   {"preservesign", DenormalMode::PreserveSign},
                   {"positivezero", DenormalMode::PositiveZero},
                   {"dynamic", DenormalMode::Dynamic}};

static DenormalMode::DenormalModeKind modeNamed(Token token) {
  for (auto [word, kind] : modeWords)
    if (word == token)
      return kind;
  return DenormalMode::Invalid;
}

static std::string wordsFor(DenormalMode mode) {
  auto wordFor = [](DenormalMode::DenormalModeKind kind) {
    return llvm::find_if(modeWords,
                         [&](auto &one) { return one.second == kind; })
        ->first;
  };
  return text("{0}|{1}", wordFor(mode.Output), wordFor(mode.Input));
}

/// Takes `denormal_fpenv(OUT|IN, float: OUT|IN)`, where most is optional.
static void readKeyword(const Editor &tokens, size_t index, Denormals &found) {
  Denormals read = found;
  for (size_t item : tokens.items(index + 1)) {
    bool forSingles = tokens[item] == "float:";
    item += forSingles;
    bool hasTwo = tokens[item + 1] == "|";
    DenormalMode mode(modeNamed(tokens[item]),
                      modeNamed(tokens[hasTwo ? item + 2 : item]));
    Token next = tokens[item + (hasTwo ? 3 : 1)];
    if (!mode.isValid() || (next != "," && next != ")"))
      return;
    (forSingles ? read.singles : read.all) = mode;
  }
  found = read;
  found.places.emplace_back(index, tokens.closing(index + 1));
  found.hasKeyword = true;
}

static void readString(const Editor &tokens, size_t index, Denormals &found) {
  DenormalMode mode =
      llvm::parseDenormalFPAttribute(tokens[index + 2].trim('"'));
  if (!mode.isValid())
    return;
  (tokens[index].contains("f32") ? found.singles : found.all) = mode;
  found.places.emplace_back(index, index + 2);
  found.hasStrings = true;
}

static void write(Editor &tokens, const Denormals &found, unsigned version) {
  if (version < 23 ? !found.hasKeyword : !found.hasStrings)
    return;
  DenormalMode all = found.all.value_or(DenormalMode::getIEEE());
  std::string spelled;
  if (version >= 23)
    spelled = text("denormal_fpenv({0}, float: {1})", wordsFor(all),
                   wordsFor(found.singles.value_or(all)));
  if (version < 23 && found.all)
    spelled = text(R"("denormal-fp-math"="{0}" )", all.str());
  if (version < 23 && found.singles)
    spelled += text(R"("denormal-fp-math-f32"="{0}")", found.singles->str());
  for (auto [first, last] : found.places)
    tokens.erase(first, last);
  tokens.replace(found.places[0].first, spelled);
}

/// Up to LLVM 22 its value decides, and from 23 on its presence.
static void respellUniformSize(Editor &tokens, size_t index, unsigned version) {
  bool hasValue = tokens[index + 1] == "=";
  if (version < 23 && !hasValue)
    tokens.replace(index, tokens[index].str() + "=\"true\"");
  if (version >= 23 && hasValue && tokens[index + 2] != "\"true\"")
    tokens.erase(index, index + 2);
}

static void respellKeyword(Editor &tokens, size_t index) {
  Token token = tokens[index];
  if (token == "nooutline")
    tokens.replace(index, "\"nooutline\"");
  // Without its size it would claim more, and it is only a promise.
  if (token == "dead_on_return" && tokens[index + 1] == "(")
    tokens.erase(index, index + 3);
  // In memory(...), this stands for both.
  if (token == "target_mem:" && tokens[index + 1] != "=")
    tokens.replace(index,
                   text("target_mem0: {0}, target_mem1:", tokens[index + 1]));
}

void respellAttributes(Editor &tokens, unsigned version) {
  Denormals found;
  for (size_t index = 0; index < tokens.size(); ++index) {
    Token token = tokens[index];
    if (token == "attributes" || token == "define" || token == "declare" ||
        token == "call")
      write(tokens, std::exchange(found, {}), version);
    else if (token == "denormal_fpenv" && tokens[index + 1] == "(")
      readKeyword(tokens, index, found);
    else if ((token == "\"denormal-fp-math\"" ||
              token == "\"denormal-fp-math-f32\"") &&
             tokens[index + 1] == "=")
      readString(tokens, index, found);
    else if (token == "\"uniform-work-group-size\"" && tokens[index - 1] != "c")
      respellUniformSize(tokens, index, version);
    else if (version < 23)
      respellKeyword(tokens, index);
  }
  write(tokens, found, version);
}

} // namespace kiln::irtext
