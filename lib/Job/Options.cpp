#include "Job/Options.h"

#include "Support/Text.h"
#include "Support/Threads.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CheckedArithmetic.h"

#include <charconv>
#include <cmath>

using llvm::StringRef;

namespace kiln {

constexpr OptionInfo table[] = {
#define OPTION(Name, key, shortFlag, kind, values, group, traits, help)        \
  {Option::Name, key,    shortFlag, OptionKind::kind,                          \
   values,       #group, traits,    help},
#include "Job/Options.def"
};

llvm::ArrayRef<OptionInfo> optionTable() { return table; }

std::string OptionInfo::variable() const {
  std::string name = "KILN_" + key.upper();
  llvm::replace(name, '-', '_');
  return name;
}

/// Unlike strtod, this does not depend on the host program's locale.
static std::optional<double> parseNumber(StringRef value) {
  double number = 0;
  auto [end, error] = std::from_chars(value.begin(), value.end(), number);
  if (error != std::errc() || end != value.end() || !std::isfinite(number) ||
      number < 0)
    return std::nullopt;
  return number;
}

static std::optional<std::string> canonicalFlag(StringRef value) {
  std::string word = value.lower();
  if (llvm::is_contained<StringRef>({"1", "true", "on", "yes"}, word))
    return "1";
  if (llvm::is_contained<StringRef>({"0", "false", "off", "no"}, word))
    return "0";
  return std::nullopt;
}

static std::optional<std::string> canonicalInteger(StringRef value,
                                                   StringRef range) {
  auto [low, high] = range.split("..");
  uint64_t number = 0;
  if (value.getAsInteger(10, number) ||
      static_cast<double>(number) < parseNumber(low) ||
      static_cast<double>(number) > parseNumber(high))
    return std::nullopt;
  return std::to_string(number);
}

static std::optional<std::string> canonicalSize(StringRef value) {
  if (!value.consume_back_insensitive("ib"))
    value.consume_back_insensitive("b");
  size_t power =
      value.empty() ? 0 : StringRef("kmgt").find_insensitive(value.back()) + 1;
  std::optional<double> number =
      parseNumber(value.drop_back(power ? 1 : 0).trim());
  if (!number)
    return std::nullopt;
  double bytes = std::ldexp(*number, static_cast<int>(10 * power));
  if (bytes > 0x1p53 || (power == 0 && bytes != std::floor(bytes)))
    return std::nullopt;
  return std::to_string(static_cast<uint64_t>(bytes));
}

static std::optional<std::string> canonicalVersion(StringRef value) {
  std::string digits = value.str();
  if (digits.size() > 2 && digits[digits.size() - 2] == '.')
    digits.erase(digits.size() - 2, 1);
  return canonicalInteger(digits, "10..999");
}

static llvm::Expected<std::string>
canonicalValue(const OptionInfo &info, StringRef shownName, StringRef value) {
  StringRef word = value.trim();
  auto orElse = [&](std::optional<std::string> result,
                    const std::string &wanted) -> llvm::Expected<std::string> {
    if (result)
      return *result;
    return wrongUsage("{0} takes {1}, not '{2}'", shownName, wanted,
                      printable(value));
  };
  auto wordIf = [&](bool valid) {
    return valid ? std::optional(word.lower()) : std::nullopt;
  };
  switch (info.kind) {
  case OptionKind::Flag:
    return orElse(canonicalFlag(word), "true or false");
  case OptionKind::Integer:
    return orElse(canonicalInteger(word, info.values),
                  text("a whole number from {0} to {1}",
                       info.values.split("..").first,
                       info.values.split("..").second));
  case OptionKind::Size:
    return orElse(canonicalSize(word), "a size such as 4096, 48K or 2G");
  case OptionKind::Fraction:
    return orElse(wordIf(parseNumber(word).value_or(2) <= 1),
                  "a fraction from 0 to 1, such as 0.5");
  case OptionKind::Seconds:
    return orElse(wordIf(parseNumber(word).has_value()), "a number of seconds");
  case OptionKind::Version:
    return orElse(canonicalVersion(word), "a version such as 8.0");
  case OptionKind::Choice: {
    std::vector<std::string> choices;
    for (StringRef choice : llvm::split(info.values, '|'))
      choices.push_back(choice.str());
    return orElse(wordIf(llvm::is_contained(choices, word.lower())),
                  listWith("or", choices));
  }
  case OptionKind::Text:
  case OptionKind::List:
    break;
  }
  if (value.empty() || value.contains('\0'))
    return wrongUsage("{0} needs a value, without NUL characters", shownName);
  return value.str();
}

llvm::Error Options::parse(const OptionInfo &info, StringRef shownName,
                           StringRef value, bool append) {
  KILN_ASSIGN(std::string canonical, canonicalValue(info, shownName, value));
  if (!append || info.kind != OptionKind::List)
    clear(info.id);
  slot(info.id).push_back(std::move(canonical));
  return llvm::Error::success();
}

llvm::Error Options::parse(StringRef key, StringRef value, bool append) {

  auto publicOptions = llvm::make_filter_range(
      table, [](const OptionInfo &info) { return info.traits & ForAnyAction; });
  for (const OptionInfo &info : publicOptions)
    if (info.key == key)
      return parse(info, ("--" + key).str(), value, append);

  std::vector<std::string> keys;
  for (const OptionInfo &info : publicOptions)
    keys.push_back(info.key.str());
  std::string suggestion = nearest(key, keys);
  return wrongUsage(
      "unknown option '{0}'{1}", printable(key),
      suggestion.empty() ? "" : "; did you mean '" + suggestion + "'?");
}

llvm::Error Options::readVariables(const Environment &environment,
                                   unsigned trait) {
  for (const OptionInfo &info : table) {
    if (!(info.traits & trait) || has(info.id))
      continue;
    std::string name = info.variable();
    llvm::SmallVector<StringRef> parts;
    // Paths into a dump hold colons (gfx90a:xnack-), so lists use semicolons.
    environment.get(name).split(parts, ';',
                                info.kind == OptionKind::List ? -1 : 0,
                                /*KeepEmpty=*/false);
    for (StringRef part : parts)
      KILN_TRY(parse(info, name, part, /*append=*/true));
  }
  return llvm::Error::success();
}

std::optional<uint64_t> Options::integer(Option option) const {
  uint64_t value = 0;
  if (text(option).getAsInteger(10, value))
    return std::nullopt;
  return value;
}

std::optional<double> Options::number(Option option) const {
  return parseNumber(text(option));
}

unsigned Options::jobs() const {
  std::optional<uint64_t> given = integer(Option::Jobs);
  return given ? *given : availableCores();
}

Options Options::over(const Options &defaults) const {
  Options merged = *this;
  for (const OptionInfo &info : table)
    if (!has(info.id))
      merged.slot(info.id) = defaults.list(info.id);
  return merged;
}

Options Options::only(unsigned trait) const {
  Options selected;
  for (const OptionInfo &info : table)
    if (info.traits & trait)
      selected.slot(info.id) = list(info.id);
  return selected;
}

} // namespace kiln
