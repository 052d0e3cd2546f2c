// Page.html, Page.css and Page.js, around the report as data. The curves are
// computed here, so that the script needs no second model of occupancy.

#include "Inspect/Page.h"

#include "Inspect/PageFile.h"
#include "Job/Summary.h"
#include "Support/Demangle.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using llvm::StringRef;
using llvm::json::Array;
using llvm::json::OStream;
using llvm::json::Value;

namespace kiln {
namespace {

#pragma clang diagnostic ignored "-Wc23-extensions"
constexpr unsigned char markup[] = {
#embed "Page.html"
};
constexpr unsigned char style[] = {
#embed "Page.css"
};
constexpr unsigned char script[] = {
#embed "Page.js"
};

/// Values that many rows share, which refer to them by position.
class Pool {
public:
  size_t indexOf(StringRef key, llvm::function_ref<Value()> make) {
    auto [entry, isNew] = indices.try_emplace(key, values.size());
    if (isNew)
      values.push_back(make());
    return entry->second;
  }
  Array values;

private:
  llvm::StringMap<size_t> indices;
};

struct Pools {
  Pool names;
  Pool phrases;
  Pool curves;
  /// The three curves of a launch.
  Pool launches;
};

} // namespace

static size_t addCurve(const OccupancyCurve &curve, Pool &curves) {
  std::vector<uint64_t> flat;
  for (auto [upTo, waves] : curve)
    flat.insert(flat.end(), {upTo, waves});
  return curves.indexOf({reinterpret_cast<const char *>(flat.data()),
                         flat.size() * sizeof(uint64_t)},
                        [&] { return Value(flat); });
}

static size_t addLaunch(const Target &target, const Demand &demand,
                        Pools &pools) {
  std::string key = text("{0} {1} {2} {3} {4} {5} {6} {7} {8}", target.chip(),
                         demand.registers, demand.sgprs, demand.sharedBytes,
                         demand.barriers, demand.waveSize, demand.wgpMode,
                         demand.blockSize, demand.maxBlockSize);
  return pools.launches.indexOf(key, [&] {
    Array launch;
    for (Limit limit : {Limit::Registers, Limit::Shared, Limit::BlockSize})
      launch.push_back(
          addCurve(occupancyCurve(target, demand, limit), pools.curves));
    for (uint64_t amount : {uint64_t(demand.registers), demand.sharedBytes,
                            uint64_t(demand.blockSize)})
      launch.push_back(amount);
    return launch;
  });
}

/// In the order of `FIELDS` in Page.js.
static void writeRow(OStream &json, size_t module, const KernelReport &kernel,
                     const std::optional<Target> &target, Pools &pools) {
  auto phrase = [&](StringRef words) {
    return pools.phrases.indexOf(words, [&] { return words.str(); });
  };
  json.value(pools.names.indexOf(kernel.name, [&] {
    return Array{validUtf8(demangled(kernel.name)), validUtf8(kernel.name),
                 validUtf8(functionName(kernel.name))};
  }));
  json.value(module);
  for (Figure figure :
       {kernel.registers, kernel.vgprs, kernel.agprs, kernel.sgprs,
        kernel.spillBytes(), kernel.sharedBytes, kernel.stackBytes,
        kernel.codeBytes, kernel.waveSize, kernel.maxBlockSize})
    json.value(figure);
  json.value(kernel.dynamicStack == true ? 1 : 0);
  json.value(kernel.isUnlinked ? 1 : 0);
  if (!kernel.occupancy || !target)
    return;
  const Occupancy &occupancy = *kernel.occupancy;
  json.value(occupancy.waves);
  json.value(occupancy.maxWaves);
  json.value(phrase(describeLimits(occupancy)));
  json.value(phrase(occupancy.nextStep));
  json.value(addLaunch(*target, occupancy.demand, pools));
}

static Value describeModule(const ModuleReport &module) {
  std::vector<std::string> path;
  if (module.origin) {
    path.push_back(module.origin->file);
    for (const ImageOrigin::Level &level : module.origin->containers)
      path.push_back(level.entry.empty() ? level.kind : level.entry);
  }
  return llvm::json::Object{
      {"name", validUtf8(module.name)},
      {"target", targetLabel(module)},
      {"image", module.origin ? module.origin->number : 0},
      {"path", validUtf8(llvm::join(path, " \u203a "))},
      {"unit",
       module.vendor == Vendor::Amd ? "waves per SIMD" : "warps per SM"}};
}

static void writeOverview(OStream &json, const Report &report,
                          llvm::ArrayRef<std::string> files) {
  json.attribute("title", validUtf8(llvm::join(files, ", ")));
  json.attributeArray("diagnostics", [&] {
    for (const Diagnostic &diagnostic : report.diagnostics)
      json.value(validUtf8(diagnostic.headline()));
  });
  json.attributeArray("targets", [&] {
    for (const TargetSummary &summary : summarize(report))
      json.value(llvm::json::Object{
          {"target", summary.target},
          {"images", summary.images},
          {"kernels", summary.kernels},
          {"size", humanSize(summary.bytes)},
          {"spilling", summary.spilling},
          {"worst", summary.worst ? Value(Array{summary.worst->waves,
                                                summary.worst->maxWaves})
                                  : Value(nullptr)}});
  });
  json.attributeArray("modules", [&] {
    for (const ModuleReport &module : report.modules)
      json.value(describeModule(module));
  });
}

static std::string dataOf(const Report &report,
                          llvm::ArrayRef<std::string> files) {
  std::string data;
  llvm::raw_string_ostream stream(data);
  stream.SetBuffered();
  OStream json(stream);
  Pools pools;
  json.object([&] {
    writeOverview(json, report, files);
    json.attributeArray("rows", [&] {
      for (auto [index, module] : llvm::enumerate(report.modules)) {
        std::optional<Target> target;
        if (!module.kernels.empty() && module.kernels[0].registers)
          target = llvm::expectedToOptional(Target::parse(module.target));
        for (const KernelReport &kernel : module.kernels)
          json.array([&] { writeRow(json, index, kernel, target, pools); });
      }
    });
    json.attribute("names", std::move(pools.names.values));
    json.attribute("phrases", std::move(pools.phrases.values));
    json.attribute("curves", std::move(pools.curves.values));
    json.attribute("launches", std::move(pools.launches.values));
  });
  stream.flush();
  return data;
}

std::string renderPage(const Report &report,
                       llvm::ArrayRef<std::string> files) {
  return assemblePage(markup, style, script, dataOf(report, files));
}

} // namespace kiln
