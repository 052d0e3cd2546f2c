// The flat, global, scratch and buffer instructions.
#include "Emulator/Opcodes/Address.h"
#include "Emulator/Opcodes/Transposes.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace kiln::emulator {
namespace {

/// Each lane's data goes to its own place in LDS, counted from M0: a dword, or
/// four for the wide loads.
Action bindLoadToShared(Binder &binder, Space space, const Layout &layout) {
  if (layout.part != isa::Whole || layout.bytes == 8 || space == Space::Flat)
    binder.refuse("this load into LDS");
  Address address(binder, space);
  address.takeVectorPart(binder);
  address.takeScalarPart(binder);
  return [=, places = laneNumbers(layout.bytes > 4 ? 16 : 4)](Wave &wave) {
    Access from(wave, Access::Load, layout.bytes);
    Access to(wave, Access::Store, 4 * layout.registers());
    if (!address.place(from) ||
        !to.placeShared(places, (wave.scalars[sgpr::m0] & lowBits(18)) +
                                    address.offset))
      return;
    std::array<Row, 4> values;
    perform(from, wave.exec(), Operand(),
            [&](const Access &own) { own.readRows(values.data()); });
    for (unsigned lane : LanesOf(layout.isSigned ? wave.exec() : 0))
      values[0][lane] = bitField(I32(values[0][lane]), 0, 8 * layout.bytes);
    perform(to, wave.exec(), Operand(),
            [&](const Access &own) { own.writeRows(values.data()); });
    address.issue(from, Operand());
  };
}

Action bindTransposed(Binder &binder, const Transposition &form) {
  Address address(binder, Space::Global);
  unsigned halves = binder.config.waveSize / 32;
  Operand result = binder.writeVector(form.bytes / 4 / halves);
  address.takeVectorPart(binder);
  address.takeScalarPart(binder);
  return [=](Wave &wave) {
    if (!wave.isWholeOrIdle())
      return;
    Access access(wave, Access::Load, form.bytes);
    // Only the lower 32 lanes have addresses.
    U32 upperLanes = std::exchange(wave.scalars[sgpr::exec + 1], 0);
    if (address.place(access) && wave.exec())
      perform(access, wave.exec(), result, [&](const Access &own) {
        std::array<Row, 4> read, turned;
        own.readRows(read.data());
        form.turn(read.data(), turned.data(), 32);
        // In wave64, the upper lanes hold the second half of the registers.
        for (unsigned row = 0; row < result.count * halves; ++row)
          std::copy_n(turned[row].begin(), 32,
                      &own.wave.vectors[result.index + row % result.count]
                                       [row / result.count * 32]);
      });
    wave.scalars[sgpr::exec + 1] = upperLanes;
    address.issue(access, result);
  };
}

/// gfx12 moves those of 32 registers whose bits M0 has.
Action bindBlock(Binder &binder, Space space, Access::Kind kind) {
  Address address(binder, space);
  bool loads = kind == Access::Load;
  if (!loads)
    address.takeVectorPart(binder);
  Operand block = binder.requireVector(binder.take(), 32);
  binder.narrow({block, loads}, Operand());
  if (loads)
    address.takeVectorPart(binder);
  address.takeScalarPart(binder);
  binder.instruction.choosesRegisters = true;
  if (!loads)
    binder.instruction.stored.push_back(block);
  return [=](Wave &wave) {
    address.issue(Access(wave, kind, 4), Operand());
    for (unsigned index : LanesOf(wave.scalars[sgpr::m0])) {
      Operand row{.kind = Operand::Vector, .index = U16(block.index + index)};
      Address own = address;
      own.offset += 4 * index;
      Access access(wave, kind, 4);
      if (!wave.hasVectors(row.index + 1) || !wave.checkLoaded({row, loads}) ||
          !own.place(access))
        return;
      (loads ? load : store)(access, {.bytes = 4}, row);
      if (loads)
        wave.pending.expect(*wave.instruction, row, wave.exec());
    }
  };
}

Action bindLoad(Binder &binder, Space space, const Layout &layout) {
  if (binder.flag("lds"))
    return bindLoadToShared(binder, space, layout);
  Address address(binder, space);
  Operand result = takeLoaded(binder, layout);
  address.takeVectorPart(binder);
  address.takeScalarPart(binder);
  return [=](Wave &wave) {
    Access access(wave, Access::Load, layout.bytes);
    if (!address.place(access))
      return;
    load(access, layout, result);
    address.issue(access, result);
  };
}

Action bindStore(Binder &binder, Space space, const Layout &layout) {
  Address address(binder, space);
  if (space != Space::Buffer)
    address.takeVectorPart(binder);
  Operand data = takeStored(binder, layout);
  if (space == Space::Buffer)
    address.takeVectorPart(binder);
  address.takeScalarPart(binder);
  return [=](Wave &wave) {
    Access access(wave, Access::Store, layout.bytes);
    if (!address.place(access))
      return;
    store(access, layout, data);
    address.issue(access, Operand());
  };
}

Action bindAtomic(Binder &binder, Space space,
                  const AtomicOperation &operation) {
  Address address(binder, space);
  unsigned registers = operation.bytes / 4;
  bool returns = binder.flag("glc") || binder.flag("sc0") ||
                 binder.word("th").value_or("").contains("RETURN");
  Operand result;
  if (space != Space::Buffer) {
    if (returns)
      result = binder.writeVector(registers);
    address.takeVectorPart(binder);
  }
  Operand data =
      binder.readVector(operation.hasSecond ? 2 * registers : registers);
  Operand tuple = data;
  data.count = registers;
  Operand second = operation.hasSecond ? data : Operand();
  second.index += registers;
  if (space == Space::Buffer) {
    if (returns)
      result = binder.narrow({tuple, true}, data);
    address.takeVectorPart(binder);
  }
  address.takeScalarPart(binder);
  return [=](Wave &wave) {
    Access access(wave, Access::Atomic, operation.bytes);
    if (!address.place(access))
      return;
    update(access, operation, data, second, result);
    address.issue(access, result);
  };
}

} // namespace

void addVectorMemory(Opcodes &opcodes) {
  constexpr std::pair<StringRef, Space> spaces[] = {{"flat", Space::Flat},
                                                    {"global", Space::Global},
                                                    {"scratch", Space::Scratch},
                                                    {"buffer", Space::Buffer}};
  for (auto [prefix, space] : spaces) {
    auto add = [&](const char *verb, const auto &entries, auto *binding) {
      for (const auto &entry : entries)
        opcodes.addPrefixed(prefix + verb, entry.names,
                            [=, &entry](Binder &binder) {
                              return binding(binder, space, entry);
                            });
    };
    add("_load_", loadLayouts(), bindLoad);
    add("_load_lds_", loadLayouts().take_front(8), bindLoadToShared);
    add("_store_", storeLayouts(), bindStore);
    add("_atomic_", atomicOperations(), bindAtomic);
    opcodes.add(prefix + "_load_block", [=](Binder &binder) {
      return bindBlock(binder, space, Access::Load);
    });
    opcodes.add(prefix + "_store_block", [=](Binder &binder) {
      return bindBlock(binder, space, Access::Store);
    });
  }
  opcodes.add("global_load_addtid_b32 global_load_dword_addtid",
              *opcodes.find("global_load_b32"));
  opcodes.add("global_store_addtid_b32 global_store_dword_addtid",
              *opcodes.find("global_store_b32"));
  for (const Transposition &form : globalTranspositions())
    opcodes.add(form.name, [&form](Binder &binder) {
      return bindTransposed(binder, form);
    });
}

} // namespace kiln::emulator
