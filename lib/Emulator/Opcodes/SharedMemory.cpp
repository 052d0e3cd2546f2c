// The `ds_*` instructions that access LDS.
#include "Emulator/Opcodes/Transposes.h"

namespace kiln::emulator {

/// Without an address, as in "addtid", each lane has the next dword from M0.
static bool place(Access &access, const Operand &address, U32 offset) {
  Wave &wave = access.wave;
  if (address.kind == Operand::Vector)
    return access.placeShared(wave.vectors[address.index], offset);
  return access.placeShared(laneNumbers(4),
                            offset + U16(wave.scalars[sgpr::m0]));
}

static Operand takeAddress(Binder &binder) {
  return binder.mnemonic().contains("_addtid") ? Operand()
                                               : binder.readVector();
}

static void issue(Wave &wave, const Operand &result) {
  wave.pending.count(*wave.instruction);
  if (result.kind == Operand::Vector)
    wave.pending.expect(*wave.instruction, result, wave.exec());
}

/// One offset in bytes, or two in units of `unit` bytes.
static llvm::SmallVector<U32, 2> takeOffsets(Binder &binder, unsigned unit) {
  if (unit == 0)
    return {U32(binder.number("offset").value_or(0))};
  return {U32(binder.number("offset0").value_or(0) * unit),
          U32(binder.number("offset1").value_or(0) * unit)};
}

/// The two loads of `ds_read2`, with one check for both. False if that fails.
static bool loadBothAtOnce(Wave &wave, const Layout &layout,
                           const Row &addresses, llvm::ArrayRef<U32> offsets,
                           Operand result) {
  if (offsets[1] == offsets[0] + layout.bytes) {
    Layout both{.bytes = uint8_t(2 * layout.bytes)};
    Access access(wave, Access::Load, both.bytes);
    if (!access.placeAllShared(addresses, offsets[0]))
      return false;
    load(access, both, result);
    return true;
  }
  Access access(wave, Access::Load, layout.bytes);
  if (offsets[1] < offsets[0] ||
      !access.placeAllShared(addresses, offsets[0], offsets[1] - offsets[0]))
    return false;
  load(access, layout, result);
  access.base += offsets[1] - offsets[0];
  result.index += layout.registers();
  load(access, layout, result);
  return true;
}

static Action bindPairOfLoads(Binder &binder, const Layout &layout,
                              unsigned unit) {
  Operand result = binder.writeVector(2 * layout.registers());
  Operand address = binder.readVector();
  Operand rest = result;
  rest.index += layout.registers();
  return [=, offsets = takeOffsets(binder, unit)](Wave &wave) {
    // Observers are to see the two accesses that the hardware makes.
    if (!wave.observers &&
        loadBothAtOnce(wave, layout, wave.vectors[address.index], offsets,
                       result))
      return issue(wave, result);
    // The first result may overwrite the address.
    Access first(wave, Access::Load, layout.bytes);
    Access second(wave, Access::Load, layout.bytes);
    if (!place(first, address, offsets[0]) ||
        !place(second, address, offsets[1]))
      return;
    load(first, layout, result);
    load(second, layout, rest);
    issue(wave, result);
  };
}

static Action bindLoad(Binder &binder, const Layout &layout, unsigned unit) {
  if (unit)
    return bindPairOfLoads(binder, layout, unit);
  Operand result = takeLoaded(binder, layout);
  Operand address = takeAddress(binder);
  return [=, offset = takeOffsets(binder, 0)[0]](Wave &wave) {
    Access access(wave, Access::Load, layout.bytes);
    if (!place(access, address, offset))
      return;
    load(access, layout, result);
    issue(wave, result);
  };
}

static Action bindStore(Binder &binder, const Layout &layout, unsigned unit) {
  Operand address = takeAddress(binder);
  llvm::SmallVector<std::pair<U32, Operand>, 2> parts;
  for (U32 offset : takeOffsets(binder, unit))
    parts.emplace_back(offset, takeStored(binder, layout));
  return [=](Wave &wave) {
    for (const auto &[offset, data] : parts) {
      Access access(wave, Access::Store, layout.bytes);
      if (!place(access, address, offset))
        return;
      store(access, layout, data);
    }
    issue(wave, Operand());
  };
}

static Action bindAtomic(Binder &binder, const AtomicOperation &operation,
                         bool returns) {
  unsigned registers = operation.bytes / 4;
  Operand result = returns ? binder.writeVector(registers) : Operand();
  Operand address = binder.readVector();
  Operand data = binder.readVector(registers);
  Operand second =
      operation.hasSecond ? binder.readVector(registers) : Operand();
  return [=, offset = takeOffsets(binder, 0)[0]](Wave &wave) {
    Access access(wave, Access::Atomic, operation.bytes);
    if (!place(access, address, offset))
      return;
    update(access, operation, data, second, result);
    issue(wave, result);
  };
}

static Action bindTransposed(Binder &binder, const Transposition &form) {
  Operand result = binder.writeVector(form.bytes / 4);
  Operand address = binder.readVector();
  return [=, offset = takeOffsets(binder, 0)[0]](Wave &wave) {
    Access access(wave, Access::Load, form.bytes);
    if (!wave.isWholeOrIdle() || !place(access, address, offset))
      return;
    if (wave.exec())
      perform(access, wave.exec(), result, [&](const Access &own) {
        std::array<Row, 3> read;
        own.readRows(read.data());
        form.turn(read.data(), &own.wave.vectors[result.index], wave.laneCount);
      });
    issue(wave, result);
  };
}

/// Adds the number of active lanes to a counter, or takes it away.
static Action bindCounter(Binder &binder, int sign) {
  Operand result = binder.writeVector();
  return [=, offset = takeOffsets(binder, 0)[0]](Wave &wave) {
    Access access(wave, Access::Atomic, 4);
    // LLVM passes an address in M0, which the manuals say is not used.
    if (U32 m0 = wave.scalars[sgpr::m0]; m0 != 0 && m0 != ~0U)
      return wave.fail(LaunchFinding::NotEmulated,
                       "a counter's address in M0 is not emulated");
    if (!access.placeShared(0, offset))
      return;
    if (wave.observers)
      showToObservers(access, 1, result, nullptr);
    Row old;
    access.read(0, old.data());
    U32 changed = old[0] + sign * std::popcount(wave.exec());
    access.write(0, &changed);
    old.broadcast(old[0], wave.laneCount);
    wave.writeRow(result.index, old, wave.exec());
    issue(wave, result);
  };
}

/// `verb` and `newVerb` are the spellings before and from gfx11.
static void
addTransfers(Opcodes &opcodes, llvm::StringRef verb, llvm::StringRef newVerb,
             llvm::ArrayRef<Layout> layouts,
             Action (*binding)(Binder &, const Layout &, unsigned)) {
  for (const Layout &layout : layouts) {
    auto add = [&](const char *form, const char *newForm, unsigned unit) {
      opcodes.add("ds_" + verb + form + layout.sharedNames + " ds_" + newVerb +
                      newForm + layout.sharedNames,
                  [=, &layout](Binder &binder) {
                    return binding(binder, layout, unit);
                  });
    };
    add("_", "_", 0);
    if (layout.bytes == 4)
      add("_addtid_", "_addtid_", 0);
    if (layout.bytes == 4 || layout.bytes == 8) {
      add("2_", "_2addr_", layout.bytes);
      add("2st64_", "_2addr_stride64_", 64 * layout.bytes);
    }
  }
}

void addSharedMemory(Opcodes &opcodes) {
  addTransfers(opcodes, "read", "load", loadLayouts(), bindLoad);
  addTransfers(opcodes, "write", "store", storeLayouts(), bindStore);
  for (const Transposition &form : sharedTranspositions())
    opcodes.add(form.name, [&form](Binder &binder) {
      return bindTransposed(binder, form);
    });
  opcodes.add("ds_append",
              [](Binder &binder) { return bindCounter(binder, 1); });
  opcodes.add("ds_consume",
              [](Binder &binder) { return bindCounter(binder, -1); });
  addImmediate(opcodes, "ds_nop",
               [](Wave &wave, U16) { issue(wave, Operand()); });
  for (const AtomicOperation &operation : atomicOperations())
    for (bool returns : {false, true})
      opcodes.addPrefixed("ds_",
                          spell(operation.sharedNames, returns ? "rtn_" : ""),
                          [=, &operation](Binder &binder) {
                            return bindAtomic(binder, operation, returns);
                          });
}

} // namespace kiln::emulator
