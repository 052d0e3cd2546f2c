#include "Job/SavedReport.h"

#include "Support/Json.h"

using llvm::StringRef;
using llvm::json::Object;

namespace kiln {

bool looksLikeReport(StringRef text) {
  text = text.ltrim();
  return text.consume_front("{") && text.ltrim().starts_with("\"");
}

namespace {

/// LLVM's values take thirty times the room of their text, so a library's
/// modules are parsed one at a time.
struct SplitJson {
  /// The text, with `{"part":N}` for each object in the root's arrays.
  std::string outline;
  std::vector<StringRef> parts;
};

} // namespace

static llvm::Expected<SplitJson> splitJson(StringRef json) {
  constexpr int depthOfParts = 3;
  SplitJson split;
  size_t copied = 0;
  size_t start = 0;
  bool isOpen = false;
  KILN_TRY(forEachJsonBracket(json, [&](size_t at, int depth) {
    bool opens = json[at] == '[' || json[at] == '{';
    isOpen = opens || depth > 1;
    if (depth == depthOfParts && opens) {
      start = at;
    } else if (depth == depthOfParts) {
      split.outline += json.slice(copied, start);
      split.outline += text("{{\"part\":{0}}", split.parts.size());
      copied = at + 1;
      split.parts.push_back(json.slice(start, copied));
    }
  }));
  if (isOpen)
    return fail("not valid JSON: it ends at offset {0}, inside a value",
                json.size());
  split.outline += json.substr(copied);
  return split;
}

/// `part` is made from `whole`, in which a fault is then located.
static llvm::Expected<llvm::json::Value> parsePart(StringRef part,
                                                   StringRef whole) {
  if (auto value = llvm::expectedToOptional(llvm::json::parse(part)))
    return std::move(*value);
  return fail("not valid JSON: {0}",
              llvm::toString(llvm::json::parse(whole).takeError()));
}

static llvm::Expected<Occupancy> readOccupancy(const Object &json) {
  std::optional<int64_t> waves = json.getInteger("waves_per_simd");
  if (!waves)
    waves = json.getInteger("warps_per_sm");
  double fraction = json.getNumber("fraction").value_or(-1);
  if (!waves || *waves < 0 || *waves > 1024 || fraction < 0 || fraction > 1 ||
      (*waves > 0 && fraction < 0.001))
    return fail("its occupancy is incomplete or out of range");
  Occupancy occupancy{
      .blockSize =
          static_cast<unsigned>(json.getInteger("block_size").value_or(0)),
      .waves = static_cast<unsigned>(*waves),
      .maxWaves =
          *waves ? static_cast<unsigned>(std::lround(*waves / fraction)) : 1,
      .nextStep = json.getString("next_step").value_or("").str()};
  if (const llvm::json::Array *names = json.getArray("limited_by"))
    for (Limit limit : allLimits)
      if (llvm::is_contained(*names, limitName(limit)))
        occupancy.limitedBy.push_back(limit);
  return occupancy;
}

static llvm::Expected<KernelReport> readKernel(const Object *json) {
  if (!json || !json->getString("name"))
    return fail("it has no name");
  KernelReport kernel{json->getString("name")->str()};
  for (const auto &[key, member] : kernelFigures()) {
    const llvm::json::Value *value = json->get(key);
    if (!value || value->getAsNull())
      continue;
    int64_t count = value->getAsInteger().value_or(-1);
    if (count < (key == "wave_size" ? 1 : 0))
      return fail("its '{0}' is not a valid count", key);
    kernel.*member = count;
  }
  kernel.dynamicStack = json->getBoolean("dynamic_stack");
  kernel.isUnlinked = json->getBoolean("unlinked").value_or(false);
  if (const Object *occupancy = json->getObject("occupancy")) {
    KILN_ASSIGN(kernel.occupancy, readOccupancy(*occupancy));
  }
  return kernel;
}

static ImageOrigin readOrigin(const Object &json) {
  auto count = [](const Object *object, StringRef key) -> uint64_t {
    return object ? object->getInteger(key).value_or(0) : 0;
  };
  ImageOrigin origin{.file = json.getString("file").value_or("").str(),
                     .number = count(&json, "number")};
  if (const llvm::json::Array *levels = json.getArray("containers"))
    for (const llvm::json::Value &level : *levels)
      origin.containers.push_back(
          {.offset = count(level.getAsObject(), "offset")});
  return origin;
}

static llvm::Expected<ModuleReport> readModule(const Object *json) {
  if (!json || !json->getString("target") || !json->getArray("kernels"))
    return fail("it lacks 'target' or 'kernels'");
  ModuleReport module{.name = json->getString("name").value_or("").str(),
                      .target = json->getString("target")->str()};
  if (module.target.starts_with("sm_"))
    module.vendor = Vendor::Nvidia;
  for (Format format : {Format::CodeObject, Format::AmdObject,
                        Format::AmdAssembly, Format::Cubin, Format::Ptx})
    if (json->getString("format") == infoOf(format).name)
      module.format = format;
  if (const Object *image = json->getObject("image")) {
    if (image->getString("error"))
      return fail("its image could not be read when the report was made");
    module.origin = readOrigin(*image);
  }
  for (auto [index, kernel] : llvm::enumerate(*json->getArray("kernels"))) {
    KernelReport &read = module.kernels.emplace_back();
    if (llvm::Error error = readKernel(kernel.getAsObject()).moveInto(read))
      return fail("kernel {0}: {1}", index, llvm::toString(std::move(error)));
    // A fraction of 0 does not tell what it is of.
    if (read.occupancy && read.occupancy->waves == 0)
      if (auto target = llvm::expectedToOptional(Target::parse(module.target)))
        read.occupancy->maxWaves = maxWavesOf(*target);
  }
  return module;
}

/// Puts back the parts that `splitJson` took out of the profile.
static llvm::Expected<Profile>
readSplitProfile(Object profile, const SplitJson &split, StringRef text) {
  for (auto &[key, value] : profile)
    if (const Object *part = value.getAsObject()) {
      KILN_ASSIGN(value,
                  parsePart(split.parts[*part->getInteger("part")], text));
    }
  return readProfile(profile);
}

llvm::Expected<Report> readSavedReport(StringRef text) {
  KILN_ASSIGN(SplitJson split, splitJson(text));
  KILN_ASSIGN(llvm::json::Value outline, parsePart(split.outline, text));
  const Object *root = outline.getAsObject();
  if (!root || !root->getInteger("schema") || !root->getArray("modules"))
    return fail("this JSON is not a report of kiln's: it lacks 'schema' or "
                "'modules'");
  if (root->getInteger("schema") != Report::schema)
    return fail("the report has schema {0}, and this kiln reads {1}",
                *root->getInteger("schema"), Report::schema);
  Report report;
  if (const Object *profile = root->getObject("profile")) {
    KILN_ASSIGN(report.profile, readSplitProfile(*profile, split, text));
  }
  std::vector<ModuleReport> &modules = report.modules;
  for (auto [index, mark] : llvm::enumerate(*root->getArray("modules"))) {
    llvm::json::Value module = nullptr;
    if (const Object *part = mark.getAsObject()) {
      KILN_ASSIGN(module,
                  parsePart(split.parts[*part->getInteger("part")], text));
    }
    if (llvm::Error error =
            readModule(module.getAsObject()).moveInto(modules.emplace_back()))
      return fail("module {0} of the report: {1}", index,
                  llvm::toString(std::move(error)));
  }
  if (modules.empty() && !report.profile)
    return fail("the report has no modules; save one that info or compile "
                "printed on success");
  return report;
}

} // namespace kiln
