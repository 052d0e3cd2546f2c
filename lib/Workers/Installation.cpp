#include "Workers/Installation.h"

#include "Support/Files.h"

#include "llvm/Object/ELF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

namespace kiln {

static std::string findOwnPath() {
  Dl_info symbol;
  link_map *object = nullptr;
  ::dladdr1(reinterpret_cast<void *>(&findOwnPath), &symbol,
            reinterpret_cast<void **>(&object), RTLD_DL_LINKMAP);
  // The main program is the one object without a name.
  llvm::StringRef self =
      object && *object->l_name ? object->l_name : "/proc/self/exe";
  llvm::SmallString<256> path;
  if (llvm::sys::fs::real_path(self, path))
    path = self;
  return path.str().str();
}

/// Set on loading, since a library's path may be relative to a folder that the
/// program later leaves. Never destroyed, as threads may outlive `main`.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
static const std::string &loadedFrom = *new std::string(findOwnPath());

const std::string &ownPath() { return loadedFrom; }

static llvm::StringRef prefix() {
  using llvm::sys::path::parent_path;
  llvm::StringRef folder = parent_path(loadedFrom);
  // The HIP stand-in is itself one of the helpers.
  return folder.consume_back("/libexec/kiln") ? folder : parent_path(folder);
}

std::string helperPath(llvm::StringRef name) {
  return joinPath(prefix(), "libexec/kiln/" + name);
}

std::string pythonPackagesFolder() {
  // In a wheel, the prefix is the Python package itself.
  return llvm::sys::fs::exists(joinPath(prefix(), "__init__.py"))
             ? llvm::sys::path::parent_path(prefix()).str()
             : "";
}

std::optional<Digest> buildIdOf(const std::string &path) {
  // Linkers put the note in the first page. Mapping the file would be slower.
  alignas(8) std::array<char, 4096> start{};
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || ::read(file.get(), start.data(), start.size()) <= 0)
    return std::nullopt;
  auto elf = llvm::expectedToOptional(
      llvm::object::ELF64LEFile::create({start.data(), start.size()}));
  if (!elf)
    return std::nullopt;
  // BOLT moves these far into the file.
  std::vector<llvm::object::ELF64LE::Phdr> segments(elf->getHeader().e_phnum);
  if (::pread(file.get(), segments.data(), segments.size() * sizeof segments[0],
              static_cast<off_t>(elf->getHeader().e_phoff)) <= 0)
    return std::nullopt;
  std::optional<Digest> id;
  for (const auto &segment : segments) {
    if (segment.p_type != PT_NOTE)
      continue;
    llvm::Error error = llvm::Error::success();
    for (const auto &note : elf->notes(segment, error))
      if (note.getType() == NT_GNU_BUILD_ID)
        id = Digest::of(note.getDescAsStringRef(4));
    llvm::consumeError(std::move(error));
  }
  return id;
}

} // namespace kiln
