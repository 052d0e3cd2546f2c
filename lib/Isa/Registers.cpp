#include "Isa/Registers.h"

#include "Support/Diagnostic.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln::isa {
namespace {
struct Special {
  StringRef llvmName, name;
  uint16_t first, count;
};
} // namespace

constexpr Special specials[] = {
    {"VCC", "vcc", sgpr::vcc, 2},
    {"M0", "m0", sgpr::m0, 1},
    {"EXEC", "exec", sgpr::exec, 2},
    {"FLAT_SCR", "flat_scratch", sgpr::flatScratch, 2},
    {"SCC", "src_scc", sgpr::scc, 1},
    {"SRC_SCC", "src_scc", sgpr::scc, 1},
    {"MODE", "mode", sgpr::mode, 1},
    {"XNACK_MASK", "xnack_mask", sgpr::xnackMask, 2},
    // These are computed from the register.
    {"SRC_VCCZ", "", sgpr::vcc, 2},
    {"SRC_EXECZ", "", sgpr::exec, 2}};

static const Special *specialAt(unsigned index) {
  const Special *found = llvm::find_if(specials, [&](const Special &special) {
    return index - special.first < special.count;
  });
  return found == std::end(specials) ? nullptr : found;
}

std::optional<Registers> Registers::named(StringRef name) {
  Registers registers{.file = Sgprs};
  if (name.consume_back("_LO16"))
    registers.part = Low;
  else if (name.consume_back("_HI16"))
    registers.part = High;
  for (const Special &special : specials)
    if (name.consume_front(special.llvmName)) {
      bool isHigh = name.starts_with("_HI");
      registers.first = special.first + isHigh;
      registers.count = isHigh || name.starts_with("_LO") ? 1 : special.count;
      return registers;
    }

  // A tuple's name lists its members.
  StringRef prefix = name.take_front(4);
  if (!llvm::is_contained({"VGPR", "AGPR", "SGPR", "TTMP"}, prefix) ||
      name.substr(4).split('_').first.getAsInteger(10, registers.first))
    return std::nullopt;
  registers.count = name.count(prefix);
  registers.file = prefix == "VGPR" ? Vgprs : prefix == "AGPR" ? Agprs : Sgprs;
  registers.first += prefix == "TTMP" ? sgpr::firstTrapTemporary : 0;
  return registers;
}

std::string Registers::name() const {
  if (const Special *special = isSpecial() ? specialAt(first) : nullptr)
    return special->name.str() + (count == special->count   ? ""
                                  : first == special->first ? "_lo"
                                                            : "_hi");
  StringRef prefix = isSpecial() ? "ttmp" : StringRef("vas").substr(file, 1);
  unsigned from = first - (isSpecial() ? sgpr::firstTrapTemporary : 0);
  if (count > 1)
    return text("{0}[{1}:{2}]", prefix, from, from + count - 1);
  return (prefix + llvm::Twine(from) +
          (part == Whole ? ""
           : part == Low ? ".l"
                         : ".h"))
      .str();
}

} // namespace kiln::isa
