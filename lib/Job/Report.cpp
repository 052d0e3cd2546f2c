#include "Job/Report.h"

#include "Support/Text.h"

#include "llvm/Demangle/Demangle.h"

#include <charconv>

using llvm::json::OStream;
using llvm::json::Value;

namespace kiln {

Figure KernelReport::spillBytes() const {
  if (spilledVgprs && spilledSgprs && waveSize)
    return (*spilledVgprs * 4) + llvm::divideCeil(*spilledSgprs * 4, *waveSize);
  return spillStoreBytes;
}

static Value stringOrNull(llvm::StringRef string) {
  return string.empty() ? Value(nullptr) : Value(validUtf8(string));
}

static Value positiveOrNull(uint32_t number) {
  return number ? Value(number) : Value(nullptr);
}

/// LLVM prints 0.1 as 0.10000000000000001, and in the host program's locale.
static void writeNumber(OStream &json, llvm::StringRef key, double number) {
  std::array<char, 32> digits{};
  llvm::StringRef shortest(
      digits.data(),
      std::to_chars(digits.begin(), digits.end(), number).ptr - digits.data());
  json.attributeBegin(key);
  json.rawValue([&](llvm::raw_ostream &stream) {
    stream << shortest
           << (shortest.find_first_of(".e") == std::string::npos ? ".0" : "");
  });
  json.attributeEnd();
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

static void writeKernel(OStream &json, const KernelReport &kernel,
                        Vendor vendor) {
  json.attribute("name", validUtf8(kernel.name));
  json.attribute("demangled", validUtf8(llvm::demangle(kernel.name)));
  json.attribute("registers", kernel.registers);
  json.attribute("vgprs", kernel.vgprs);
  json.attribute("agprs", kernel.agprs);
  json.attribute("sgprs", kernel.sgprs);
  json.attribute("spilled_vgprs", kernel.spilledVgprs);
  json.attribute("spilled_sgprs", kernel.spilledSgprs);
  json.attribute("spill_store_bytes", kernel.spillStoreBytes);
  json.attribute("spill_load_bytes", kernel.spillLoadBytes);
  json.attribute("shared_bytes", kernel.sharedBytes);
  json.attribute("stack_bytes", kernel.stackBytes);
  json.attribute("dynamic_stack", kernel.dynamicStack);
  json.attribute("code_bytes", kernel.codeBytes);
  json.attribute("wave_size", kernel.waveSize);
  json.attribute("max_block_size", kernel.maxBlockSize);
  if (const std::optional<Occupancy> &occupancy = kernel.occupancy)
    json.attributeObject("occupancy",
                         [&] { writeOccupancy(json, *occupancy, vendor); });
  else
    json.attribute("occupancy", nullptr);
}

void writeJson(OStream &json, const ModuleReport &module) {
  json.object([&] {
    json.attribute("name", validUtf8(module.name));
    json.attribute("target", module.target);
    json.attribute("format", infoOf(module.format).name);
    json.attribute("output", stringOrNull(module.output));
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

std::string toJson(const Report &report) {
  std::string result;
  llvm::raw_string_ostream stream(result);
  stream.SetBuffered();
  OStream json(stream, /*IndentSize=*/2);
  json.object([&] {
    json.attribute("schema", Report::schema);
    json.attributeArray("diagnostics", [&] {
      for (const Diagnostic &diagnostic : report.diagnostics)
        writeJson(json, diagnostic);
    });
    json.attributeArray("modules", [&] {
      for (const ModuleReport &module : report.modules)
        writeJson(json, module);
    });
  });
  stream << '\n';
  stream.flush();
  return result;
}

} // namespace kiln
