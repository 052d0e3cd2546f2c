#include "Job/Report.h"

#include "Job/JsonValues.h"
#include "Support/Demangle.h"
#include "Support/Text.h"

using llvm::json::OStream;
using llvm::json::Value;

namespace kiln {

Figure KernelReport::spillBytes() const {
  if (spilledVgprs && spilledSgprs && waveSize)
    return (*spilledVgprs * 4) + llvm::divideCeil(*spilledSgprs * 4, *waveSize);
  return spillStoreBytes;
}

llvm::ArrayRef<FigureField> kernelFigures() {
  static constexpr FigureField fields[] = {
      {"registers", &KernelReport::registers},
      {"vgprs", &KernelReport::vgprs},
      {"agprs", &KernelReport::agprs},
      {"sgprs", &KernelReport::sgprs},
      {"spilled_vgprs", &KernelReport::spilledVgprs},
      {"spilled_sgprs", &KernelReport::spilledSgprs},
      {"spill_store_bytes", &KernelReport::spillStoreBytes},
      {"spill_load_bytes", &KernelReport::spillLoadBytes},
      {"shared_bytes", &KernelReport::sharedBytes},
      {"stack_bytes", &KernelReport::stackBytes},
      {"code_bytes", &KernelReport::codeBytes},
      {"wave_size", &KernelReport::waveSize},
      {"max_block_size", &KernelReport::maxBlockSize}};
  return fields;
}

int compareTargets(llvm::StringRef left, llvm::StringRef right) {
  // The last two digits of an AMD chip are hexadecimal.
  auto key = [](llvm::StringRef id) {
    uint64_t number = 0;
    llvm::StringRef rest = id.substr(3);
    rest.consumeInteger(id.starts_with("gfx") ? 16 : 10, number);
    return std::tuple(id.take_front(3), id.contains("generic"), number, rest);
  };
  return key(left) < key(right) ? -1 : key(right) < key(left);
}

void writeJson(OStream &json, const Diagnostic &diagnostic) {
  json.object([&] {
    json.attribute("severity", severityName(diagnostic.severity));
    json.attribute("message", validUtf8(diagnostic.message));
    json.attribute("file", stringOrNull(diagnostic.file));
    json.attribute("line", positiveOrNull(diagnostic.line));
    json.attribute("column", positiveOrNull(diagnostic.column));
  });
}

static void writeOccupancy(OStream &json, const Occupancy &occupancy,
                           Vendor vendor) {
  auto wavesIf = [&](Vendor wanted) {
    return vendor == wanted ? Value(occupancy.waves) : Value(nullptr);
  };
  json.attribute("block_size", occupancy.blockSize);
  json.attribute("waves_per_simd", wavesIf(Vendor::Amd));
  json.attribute("warps_per_sm", wavesIf(Vendor::Nvidia));
  writeNumber(json, "fraction", occupancy.fraction());
  json.attributeArray("limited_by", [&] {
    for (Limit limit : occupancy.limitedBy)
      json.value(limitName(limit));
  });
  json.attribute("next_step", stringOrNull(occupancy.nextStep));
}

static void writeSite(OStream &json, const Explanation::Site &site) {
  json.attribute("file", stringOrNull(site.file));
  json.attribute("line", positiveOrNull(site.line));
  json.attribute("address", site.address);
  json.attribute("instruction", stringOrNull(site.instruction));
}

static void writeOccupancyOrNull(OStream &json,
                                 const std::optional<Occupancy> &occupancy,
                                 Vendor vendor) {
  if (occupancy)
    json.attributeObject("occupancy",
                         [&] { writeOccupancy(json, *occupancy, vendor); });
  else
    json.attribute("occupancy", nullptr);
}

static void writeExplanation(OStream &json, const Explanation &explanation,
                             Vendor vendor) {
  auto writeList = [&](llvm::StringRef key, const auto &items, auto write) {
    json.attributeArray(key, [&] {
      for (const auto &item : items)
        json.object([&] { write(item); });
    });
  };
  auto writeHolder = [&](const Explanation::Holder &holder) {
    json.attribute("registers", holder.registers);
    writeSite(json, holder.site);
  };
  json.attributeObject("register_cap", [&] {
    json.attribute("registers", explanation.cap.registers);
    json.attribute("reason", explanation.cap.reason);
  });
  if (const auto &peak = explanation.peak)
    json.attributeObject("peak", [&] {
      writeHolder(*peak);
      writeList("holders", explanation.holders, writeHolder);
    });
  else
    json.attribute("peak", nullptr);
  writeList("spills", explanation.spills, [&](const auto &spills) {
    json.attribute("kind", spills.areOfSgprs ? "sgpr" : "vector");
    writeSite(json, spills.site);
    json.attribute("loop_depth", spills.loopDepth);
    json.attribute("stores", spills.stores);
    json.attribute("loads", spills.loads);
  });
  writeList("trials", explanation.trials, [&](const auto &trial) {
    json.attribute("change", trial.change);
    json.attribute("registers", trial.registers);
    json.attribute("spills", trial.spillBytes);
    writeOccupancyOrNull(json, trial.occupancy, vendor);
  });
}

static void writeKernel(OStream &json, const KernelReport &kernel,
                        Vendor vendor) {
  json.attribute("name", validUtf8(kernel.name));
  json.attribute("demangled", validUtf8(demangled(kernel.name)));
  for (const auto &[key, member] : kernelFigures())
    json.attribute(key, kernel.*member);
  json.attribute("dynamic_stack", kernel.dynamicStack);
  json.attribute("unlinked", kernel.isUnlinked);
  writeOccupancyOrNull(json, kernel.occupancy, vendor);
  if (kernel.explanation)
    json.attributeObject("explanation", [&] {
      writeExplanation(json, *kernel.explanation, vendor);
    });
}

static void writeOrigin(OStream &json, const ImageOrigin &origin) {
  json.attribute("file", validUtf8(origin.file));
  json.attribute("number", origin.number);
  json.attribute("offset", origin.offset);
  json.attribute("bytes", origin.bytes);
  json.attribute("compression", stringOrNull(origin.compression));
  json.attribute("code_object_version", origin.codeObjectVersion);
  json.attributeArray("containers", [&] {
    for (const ImageOrigin::Level &level : origin.containers)
      json.object([&] {
        json.attribute("kind", level.kind);
        json.attribute("offset", level.offset);
        json.attribute("entry", stringOrNull(level.entry));
      });
  });
  json.attribute("error", stringOrNull(origin.error));
}

void writeJson(OStream &json, const ModuleReport &module) {
  json.object([&] {
    json.attribute("name", validUtf8(module.name));
    json.attribute("target", module.target);
    json.attribute("format", infoOf(module.format).name);
    json.attribute("output", stringOrNull(module.output));
    if (module.origin)
      json.attributeObject("image", [&] { writeOrigin(json, *module.origin); });
    json.attribute("cached", module.cached);
    json.attributeArray("replaced", [&] {
      for (const ReplacedStage &replaced : module.replaced)
        json.object([&] {
          json.attribute("stage", stageName(replaced.stage));
          json.attribute("file", validUtf8(replaced.file));
        });
    });
    json.attribute("log", validUtf8(module.log));
    json.attributeObject("timings_ms", [&] {
      for (const Timing &timing : module.timings)
        writeNumber(json, timing.step,
                    std::round(timing.milliseconds * 1000) / 1000);
    });
    json.attributeArray("kernels", [&] {
      for (const KernelReport &kernel : module.kernels)
        json.object([&] { writeKernel(json, kernel, module.vendor); });
    });
  });
}

static void writeVersion(OStream &json, llvm::StringRef key,
                         const std::optional<KernelVersion> &version) {
  if (!version)
    return json.attribute(key, nullptr);
  json.attributeObject(key, [&] {
    json.attribute("target", version->target);
    json.attribute("format", infoOf(version->format).name);
    json.attribute("image", version->image);
    writeKernel(json, version->kernel, version->vendor);
  });
}

static void writeChange(OStream &json, const Change &change) {
  json.attribute("name", validUtf8(change.latest().kernel.name));
  json.attribute("target", change.latest().target);
  json.attribute("kind", change.isKernel ? "kernel" : "function");
  json.attribute("status", change.status());
  json.attribute("changed", change.changed);
  json.attribute("regressions", change.regressions);
  writeVersion(json, "old", change.before);
  writeVersion(json, "new", change.after);
  json.attribute("instructions", change.instructions
                                     ? Value(validUtf8(*change.instructions))
                                     : Value(nullptr));
}

static void writeComparison(OStream &json, const Comparison &comparison) {
  json.attribute("compares_code", comparison.comparesCode);
  json.attribute("unchanged", comparison.unchanged);
  json.attributeArray("changes", [&] {
    for (const Change &change : comparison.changes)
      json.object([&] { writeChange(json, change); });
  });
  if (comparison.profiles)
    json.attributeArray("profiles", [&] {
      for (const ProfileChange &change : *comparison.profiles)
        json.object([&] { writeFields(json, change); });
    });
}

static void writeFinding(OStream &json, const Finding &finding) {
  json.attribute("kind", finding.kindName());
  json.attribute("message", validUtf8(finding.message()));
  json.attribute("kernel", stringOrNull(finding.kernel));
  json.attribute("target", finding.target);
  writePlace(json, finding.place);
  json.attributeArray("related", [&] {
    for (const Finding::Place &place : finding.related)
      json.object([&] { writePlace(json, place); });
  });
  json.attribute("count", finding.count);
}

void writeFields(OStream &json, const Report &report) {
  json.attribute("schema", Report::schema);
  json.attributeArray("diagnostics", [&] {
    for (const Diagnostic &diagnostic : report.diagnostics)
      writeJson(json, diagnostic);
  });
  json.attributeArray("modules", [&] {
    for (const ModuleReport &module : report.modules)
      writeJson(json, module);
  });
  json.attributeArray("findings", [&] {
    for (const Finding &finding : report.findings)
      json.object([&] { writeFinding(json, finding); });
  });
  if (report.profile)
    json.attributeObject("profile",
                         [&] { writeFields(json, *report.profile); });
  if (report.comparison)
    json.attributeObject("diff",
                         [&] { writeComparison(json, *report.comparison); });
}

void printJson(llvm::raw_ostream &stream, const Report &report) {
  OStream json(stream, /*IndentSize=*/2);
  json.object([&] { writeFields(json, report); });
  stream << '\n';
}

std::string toJson(const Report &report) {
  std::string result;
  llvm::raw_string_ostream stream(result);
  stream.SetBuffered();
  printJson(stream, report);
  stream.flush();
  return result;
}

} // namespace kiln
