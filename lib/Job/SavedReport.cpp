#include "Job/SavedReport.h"

using llvm::StringRef;
using llvm::json::Object;

namespace kiln {

bool looksLikeReport(StringRef text) {
  text = text.ltrim();
  return text.consume_front("{") && text.ltrim().starts_with("\"");
}

/// LLVM's parser recurses without a limit.
static llvm::Error checkNesting(StringRef json) {
  constexpr int deepest = 64;
  int depth = 0;
  bool inString = false;
  for (size_t at = 0; at < json.size(); ++at) {
    char c = json[at];
    if (c == '\\')
      ++at;
    else if (c == '"')
      inString = !inString;
    else if (!inString && (c == ']' || c == '}'))
      --depth;
    else if (!inString && (c == '[' || c == '{') && ++depth > deepest)
      return fail("at offset {0}, the JSON is nested more than {1} deep", at,
                  deepest);
  }
  return llvm::Error::success();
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
    kernel.*member = value->getAsUINT64();
    if (!(kernel.*member) || (key == "wave_size" && kernel.waveSize == 0U))
      return fail("its '{0}' is not a valid count", key);
  }
  kernel.dynamicStack = json->getBoolean("dynamic_stack");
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

llvm::Expected<std::vector<ModuleReport>> readSavedReport(StringRef text) {
  KILN_TRY(checkNesting(text));
  llvm::Expected<llvm::json::Value> value = llvm::json::parse(text);
  if (!value)
    return fail("not valid JSON: {0}", llvm::toString(value.takeError()));
  const Object *root = value->getAsObject();
  if (!root || !root->getInteger("schema") || !root->getArray("modules"))
    return fail("this JSON is not a report of kiln's: it lacks 'schema' or "
                "'modules'");
  if (root->getInteger("schema") != Report::schema)
    return fail("the report has schema {0}, and this kiln reads {1}",
                *root->getInteger("schema"), Report::schema);
  std::vector<ModuleReport> modules;
  for (auto [index, module] : llvm::enumerate(*root->getArray("modules")))
    if (llvm::Error error =
            readModule(module.getAsObject()).moveInto(modules.emplace_back()))
      return fail("module {0} of the report: {1}", index,
                  llvm::toString(std::move(error)));
  if (modules.empty())
    return fail("the report has no modules; save one that info or compile "
                "printed on success");
  return modules;
}

} // namespace kiln
