#include "Runtime/FaultText.h"

#include "Support/Demangle.h"
#include "Support/Excerpt.h"
#include "Support/Files.h"
#include "Support/Text.h"

#include "llvm/Support/Regex.h"

using llvm::StringRef;

namespace kiln {

using emulator::CodePlace;
using emulator::LaunchFinding;

/// Takes "FILE:LINE: " off the message of a failed assertion.
static std::optional<SourceLine> takeAssertionsLine(LaunchFinding &fault) {
  llvm::SmallVector<StringRef> parts;
  SourceLine line;
  if (fault.kind != LaunchFinding::Trap ||
      !llvm::Regex("^([^:]+):([0-9]+): (.*assertion.*)$")
           .match(fault.message, &parts) ||
      parts[2].getAsInteger(10, line.line) || line.line == 0)
    return std::nullopt;
  line.file = parts[1];
  fault.message = parts[3].str();
  return line;
}

/// Takes the made-up frame whose name says why the kernel traps.
static void takeTrapMessage(LaunchFinding &fault) {
  std::vector<SourceLine> &frames = fault.place.lines;
  StringRef name = frames.empty() ? "" : StringRef(frames[0].function);
  if (!name.consume_front(trapMessagePrefix))
    return;
  auto [category, message] = name.split('$');
  if (fault.kind == LaunchFinding::Trap)
    fault.message = text("{0}: {1}", category, message);
  frames.erase(frames.begin());
}

namespace {

/// The lines of a message after its first.
class Notes {
public:
  explicit Notes(const Input *input) : input(input) {}

  void addExcerpt(const SourceLine &line);
  void add(const SourceLine &line, const std::string &note) {
    Diagnostic diagnostic{Severity::Note, note, line.line ? line.file : "",
                          line.line};
    all += "\n" + printable(diagnostic.headline());
    addExcerpt(line);
  }
  void addFrames(llvm::ArrayRef<SourceLine> frames, size_t inlined,
                 size_t shown);

  std::string all;

private:
  const Input *input;
};

} // namespace

void Notes::addExcerpt(const SourceLine &line) {
  // The name comes from the binary, and may be that of a pipe or a disk image.
  constexpr uint64_t largestFile = 64 << 20;
  std::optional<Blob> source;
  if (input && input->bytes && input->name == line.file)
    source = input->bytes;
  else if (auto stamp = stampOf(line.file); stamp && stamp->size <= largestFile)
    source = llvm::expectedToOptional(readFile(line.file));
  Diagnostic shown{.line = line.line};
  if (source)
    locateInSource(shown, decodeText(*source).str());
  if (!shown.after.empty())
    all += "\n" + printable(StringRef(shown.after).rtrim(), true);
}

/// The first `inlined` are those of the instruction, and the rest those of the
/// call to its function. The error itself is at number `shown`.
void Notes::addFrames(llvm::ArrayRef<SourceLine> frames, size_t inlined,
                      size_t shown) {
  for (auto [index, frame] : llvm::enumerate(frames)) {
    std::string name =
        frame.function.empty() ? "this function" : "'" + frame.function + "'";
    if (index < shown)
      add(frame, "inside " + name);
    else if (index > shown)
      add(frame, (index == inlined ? "called from " : "inlined into ") + name);
  }
}

/// Returns the line that the error starts with, and adds the rest of the way.
static SourceLine addCalls(LaunchFinding &fault, StringRef kernel,
                           Notes &notes) {
  const CodePlace &place = fault.place;
  std::vector<SourceLine> frames = place.lines;
  if (fault.caller)
    llvm::append_range(frames, fault.caller->lines);
  // Clang makes each OpenCL kernel a wrapper round a function of its name.
  if (size_t count = frames.size();
      count > 1 && functionName(kernel) == frames[count - 1].function &&
      frames[count - 1].function == frames[count - 2].function)
    frames.pop_back();
  size_t shown = usersFrame(frames);
  std::optional<SourceLine> stated = takeAssertionsLine(fault);
  if (place.assembly.line && !stated) {
    notes.addExcerpt(place.assembly);
    if (!frames.empty())
      notes.add(frames[shown], "compiled from this line");
    return place.assembly;
  }
  // Calls to the assertion's helper may have been merged, so its word counts.
  if (stated && (frames.empty() || frames[shown].line != stated->line)) {
    notes.addExcerpt(*stated);
    return *stated;
  }
  if (frames.empty())
    return {};
  notes.addExcerpt(frames[shown]);
  size_t first = stated ? shown : 0;
  notes.addFrames(llvm::ArrayRef(frames).drop_front(first),
                  place.lines.size() - first, shown - first);
  return frames[shown];
}

static std::optional<Finding::Kind> reportedKind(LaunchFinding::Kind kind) {
  switch (kind) {
  case LaunchFinding::MissingWait:
    return Finding::Wait;
  case LaunchFinding::OutOfBounds:
    return Finding::OutOfBounds;
  case LaunchFinding::Descriptor:
    return Finding::Descriptor;
  case LaunchFinding::Barrier:
    return Finding::Barrier;
  case LaunchFinding::Race:
    return Finding::Race;
  case LaunchFinding::Uninitialized:
    return Finding::Uninitialized;
  case LaunchFinding::Mismatch:
    return Finding::Mismatch;
  case LaunchFinding::Trap:
    return Finding::Trap;
  case LaunchFinding::NotEmulated:
    return Finding::Unchecked;
  case LaunchFinding::Stopped:
    break;
  }
  return std::nullopt;
}

DescribedFault describeKernel(Finding::Kind kind,
                              const emulator::Launch &launch,
                              const Target &target,
                              const std::string &message) {
  return {{kind == Finding::Unchecked ? Severity::Note : Severity::Error,
           printable(text("kernel '{0}': {1}", functionName(launch.kernel),
                          message))},
          Finding{.kind = kind,
                  .opening = message,
                  .kernel = std::string(launch.kernel),
                  .target = target.id()}};
}

DescribedFault describeFault(LaunchFinding fault,
                             const emulator::Launch &launch,
                             const Target &target, CodeLines &lines) {
  StringRef kernel = launch.kernel;
  std::string advice = lines.locate(fault, *launch.cancelled);
  takeTrapMessage(fault);
  Notes notes(lines.recipe ? &lines.recipe->input : nullptr);
  SourceLine line = addCalls(fault, kernel, notes);
  const auto &[x, y, z] = fault.workgroup;
  notes.add({}, text("{0}, in kernel '{1}', workgroup ({2}, {3}, {4}), wave "
                     "{5}{6}",
                     fault.place.describe(), functionName(kernel), x, y, z,
                     fault.wave,
                     fault.lane ? text(", lane {0}", *fault.lane) : ""));
  Finding finding{.opening = fault.message,
                  .kernel = kernel.str(),
                  .target = target.id(),
                  .place = {fault.place.address, fault.place.instruction,
                            line.file, line.line},
                  .count = fault.count};
  for (const CodePlace &other : fault.related) {
    SourceLine own = bestLine(other);
    if (own.line)
      notes.add(own, text("`{0}` is here", other.instruction));
    finding.related.push_back(
        {other.address, other.instruction, own.file, own.line});
  }
  // A finding names its first related place by itself, between these two.
  if (!fault.related.empty()) {
    const CodePlace &other = fault.related[0];
    auto [opening, closing] = StringRef(fault.message).split(other.name());
    finding.opening = opening;
    finding.closing = closing;
  }
  if (line.line == 0 && advice.empty())
    if (SourceLine near =
            lines.lineBefore(fault.place.address, *launch.cancelled);
        near.line)
      notes.add(near, "it has no line of its own, but follows code from here");
  if (line.line == 0 && !advice.empty())
    notes.add({}, advice);
  DescribedFault described{{.message = printable(fault.message) + notes.all,
                            .file = printable(line.file),
                            .line = line.line}};
  if (std::optional<Finding::Kind> kind = reportedKind(fault.kind)) {
    finding.kind = *kind;
    described.finding = std::move(finding);
  }
  return described;
}

} // namespace kiln
