#include "Job/Profile.h"

#include "Job/JsonValues.h"
#include "Support/Demangle.h"

using llvm::StringRef;
using llvm::json::Object;
using llvm::json::OStream;

namespace kiln {

constexpr std::pair<StringRef, uint64_t Counts::*> figures[] = {
    {"lds_conflicts", &Counts::ldsConflicts},
    {"global_bytes_used", &Counts::globalBytesUsed},
    {"global_bytes_moved", &Counts::globalBytesMoved},
    {"scratch_bytes", &Counts::scratchBytes},
    {"active_lanes", &Counts::activeLanes},
    {"lanes", &Counts::lanes}};

std::string LineCounts::describe() const {
  return place.line ? place.describe("")
                    : text("{0} {1}", place.describe(""),
                           StringRef(place.instruction).split(' ').first);
}

Counts Profile::total() const {
  Counts sum;
  for (const KernelCounts &kernel : kernels)
    sum += kernel.counts;
  return sum;
}

std::vector<ProfileChange> compareProfiles(const Profile &before,
                                           const Profile &after) {
  std::vector<ProfileChange> changes;
  changes.reserve(before.kernels.size());
  for (const KernelCounts &kernel : before.kernels)
    changes.push_back({kernel});
  std::vector<const KernelCounts *> unpaired;
  llvm::append_range(unpaired, llvm::make_pointer_range(after.kernels));
  for (bool needsTarget : {true, false})
    llvm::erase_if(unpaired, [&](const KernelCounts *kernel) {
      for (auto &[old, fresh] : changes)
        if (!fresh && old->name == kernel->name &&
            (!needsTarget || old->target == kernel->target)) {
          fresh = *kernel;
          return true;
        }
      return false;
    });
  for (const KernelCounts *kernel : unpaired)
    changes.push_back({std::nullopt, *kernel});
  return changes;
}

static void writeCounts(OStream &json, const Counts &counts) {
  json.attributeObject("instructions", [&] {
    for (auto [name, count] :
         llvm::zip(Counts::classNames, counts.instructions))
      json.attribute(name, count);
  });
  for (auto [key, member] : figures)
    json.attribute(key, counts.*member);
  if (counts.lanes)
    writeNumber(json, "active_lane_fraction",
                double(counts.activeLanes) / double(counts.lanes));
  else
    json.attribute("active_lane_fraction", nullptr);
}

static void writeKernel(OStream &json, const KernelCounts &kernel) {
  json.attribute("name", validUtf8(kernel.name));
  json.attribute("demangled", validUtf8(demangled(kernel.name)));
  json.attribute("target", kernel.target);
  json.attribute("launches", kernel.launches);
  writeCounts(json, kernel.counts);
  json.attributeArray("lines", [&] {
    for (const auto &[place, counts] : kernel.lines)
      json.object([&] {
        writePlace(json, place);
        writeCounts(json, counts);
      });
  });
}

void writeFields(OStream &json, const Profile &profile) {
  writeCounts(json, profile.total());
  json.attributeArray("kernels", [&] {
    for (const KernelCounts &kernel : profile.kernels)
      json.object([&] { writeKernel(json, kernel); });
  });
}

void writeFields(OStream &json, const ProfileChange &change) {
  json.attribute("name", validUtf8(change.latest().name));
  for (const auto &[key, side] :
       {std::pair("old", &change.before), {"new", &change.after}})
    if (*side)
      json.attributeObject(key, [&] { writeKernel(json, **side); });
    else
      json.attribute(key, nullptr);
}

static llvm::Expected<uint64_t> readCount(const Object *json, StringRef key) {
  const llvm::json::Value *value = json ? json->get(key) : nullptr;
  if (std::optional<uint64_t> count =
          value ? value->getAsUINT64() : std::nullopt)
    return *count;
  return fail("its profile has no valid count for '{0}'", key);
}

static llvm::Expected<Counts> readCounts(const Object *json) {
  Counts counts;
  for (auto [key, member] : figures) {
    KILN_ASSIGN(counts.*member, readCount(json, key));
  }
  for (auto [name, count] :
       llvm::zip(Counts::classNames, counts.instructions)) {
    KILN_ASSIGN(count, readCount(json->getObject("instructions"), name));
  }
  return counts;
}

static llvm::Expected<KernelCounts> readKernel(const Object *json) {
  if (!json || !json->getString("name") || !json->getArray("lines"))
    return fail("a kernel of its profile lacks 'name' or 'lines'");
  KernelCounts kernel{json->getString("name")->str(),
                      json->getString("target").value_or("").str()};
  KILN_ASSIGN(kernel.launches, readCount(json, "launches"));
  KILN_ASSIGN(kernel.counts, readCounts(json));
  for (const llvm::json::Value &value : *json->getArray("lines")) {
    const Object *line = value.getAsObject();
    KILN_ASSIGN(Counts counts, readCounts(line));
    kernel.lines.push_back({{line->getInteger("address"),
                             line->getString("instruction").value_or("").str(),
                             line->getString("file").value_or("").str(),
                             uint32_t(line->getInteger("line").value_or(0))},
                            counts});
  }
  return kernel;
}

llvm::Expected<Profile> readProfile(const Object &json) {
  const llvm::json::Array *kernels = json.getArray("kernels");
  if (!kernels)
    return fail("its profile lacks 'kernels'");
  Profile profile;
  for (const llvm::json::Value &kernel : *kernels) {
    KILN_ASSIGN(profile.kernels.emplace_back(),
                readKernel(kernel.getAsObject()));
  }
  return profile;
}

} // namespace kiln
