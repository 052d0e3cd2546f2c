#include "BatchFile.h"

#include "Support/Files.h"
#include "Support/Json.h"
#include "Support/Text.h"
#include "UserFiles/Inputs.h"

#include "llvm/Support/FileSystem.h"

#include <charconv>
#include <fstream>
#include <sstream>

using llvm::StringRef;
using llvm::json::Value;

namespace kiln {

constexpr int64_t batchVersion = 1;
constexpr size_t lineLimit = 1 << 20;

llvm::Expected<std::unique_ptr<BatchFile>>
BatchFile::open(const std::string &path) {
  auto file = std::make_unique<BatchFile>();
  file->name = path == "-" ? "<stdin>" : path;
  if (llvm::sys::fs::is_directory(path))
    return failIn(path, "cannot read: it is a folder");
  file->stream = std::make_unique<std::ifstream>(
      path == "-" ? "/dev/stdin" : path, std::ios::binary);
  if (!*file->stream)
    return failIn(file->name, "cannot read: {0}", lastError());
  file->files.noteRead(path == "-" ? "/dev/stdin" : path, ReadAs::BatchFile);
  // Only UTF-8 can be decoded line by line, and it never has these two bytes.
  if (int first = file->stream->peek(); first == 0xFF || first == 0xFE) {
    std::string bytes;
    for (std::array<char, 1 << 16> piece; *file->stream;) {
      file->stream->read(piece.data(), piece.size());
      if (bytes.size() + file->stream->gcount() > inputSizeLimit)
        return tooLarge(file->name);
      bytes.append(piece.data(), file->stream->gcount());
    }
    if (file->stream->bad())
      return failIn(file->name, "cannot read: {0}", lastError());
    file->stream = std::make_unique<std::istringstream>(
        decodeText(Blob(std::move(bytes))).str().str());
  }
  if (llvm::sys::fs::is_regular_file(path == "-" ? "/dev/stdin" : path))
    KILN_TRY(file->survey());
  return file;
}

/// Lines run in any order, so each has to know the files of all.
llvm::Error BatchFile::survey() {
  jobCount = 0;
  while (true) {
    KILN_ASSIGN(std::optional<Line> line, next());
    if (!line)
      break;
    ++*jobCount;
    // A faulty line is reported in its turn.
    auto request = llvm::expectedToOptional(parseBatchLine(line->text));
    if (!request)
      continue;
    FileLedger own = files.forLine(line->number, line->text);
    noteNamedFiles(request->inputs, request->options, own);
    if (request->options.has(Option::Output))
      own.reserve(request->options.text(Option::Output));
  }
  stream->clear();
  stream->seekg(0);
  linesRead = 0;
  return llvm::Error::success();
}

llvm::Expected<std::optional<BatchFile::Line>> BatchFile::next() {
  buffer.resize(lineLimit + 1);
  while (stream->getline(buffer.data(),
                         static_cast<std::streamsize>(buffer.size()))) {
    ++linesRead;
    StringRef line(buffer.data(), stream->gcount() - (stream->eof() ? 0 : 1));
    // Files that were joined may have a byte-order mark on any line.
    Encoding encoding;
    decodeText(Blob(nullptr, line), &encoding);
    line = line.substr(encoding.markSize);
    if (!line.trim().empty())
      return Line{linesRead, line.str()};
  }
  if (stream->eof() && !stream->bad())
    return std::nullopt;
  return fail(
      {.message = stream->bad()
                      ? text("cannot read: {0}", lastError())
                      : text("this line is longer than the limit of {0}",
                             humanSize(lineLimit)),
       .file = name,
       .line = linesRead + 1});
}

static llvm::Expected<std::string> asText(StringRef key, const Value &value) {
  if (std::optional<StringRef> string = value.getAsString())
    return string->str();
  if (std::optional<bool> flag = value.getAsBoolean())
    return *flag ? "true" : "false";
  if (std::optional<double> number = value.getAsNumber()) {
    // JSON does not tell 8.0 from 8.
    if (key == "ptx-version" && *number < 10)
      return text("{0:f1}", *number);
    std::array<char, 400> digits{};
    return std::string(digits.data(),
                       std::to_chars(digits.begin(), digits.end(), *number,
                                     std::chars_format::fixed)
                           .ptr);
  }
  return fail("\"{0}\" takes a string, a number, true or false, or a list of "
              "them",
              printable(key));
}

static llvm::Error addField(Request &request, StringRef key,
                            const Value &field) {
  if (key == "version")
    return field.getAsInteger() == batchVersion
               ? llvm::Error::success()
               : fail("this release of kiln reads batch lines of version {0}",
                      batchVersion);
  const llvm::json::Array *list = field.getAsArray();
  for (const Value &value :
       list ? llvm::ArrayRef<Value>(list->data(), list->size())
            : llvm::ArrayRef(field)) {
    if (value.kind() == Value::Null)
      continue;
    KILN_ASSIGN(std::string word, asText(key, value));
    if (key == "input")
      request.inputs.push_back({std::move(word)});
    else
      KILN_TRY(request.options.parse(key, word, /*append=*/true));
  }
  return llvm::Error::success();
}

llvm::Expected<Request> parseBatchLine(StringRef line) {
  llvm::Expected<Value> parsed = parseJson(line);
  if (!parsed) {
    std::string cause = llvm::toString(parsed.takeError());
    // LLVM's own position starts with line 1.
    if (cause.starts_with('['))
      cause = StringRef(cause).split("]: ").second.str();
    return fail("invalid JSON: {0}; a batch file has one object on each line",
                cause);
  }
  const llvm::json::Object *object = parsed->getAsObject();
  if (!object || !object->get("input"))
    return fail("a line must be an object with an \"input\"");
  Request request{
      .action = "compile", .scope = Scope::BatchLine, .writeByDefault = true};
  for (const auto *field : llvm::json::sortedElements(*object))
    KILN_TRY(addField(request, field->first, field->second));
  return request;
}

} // namespace kiln
