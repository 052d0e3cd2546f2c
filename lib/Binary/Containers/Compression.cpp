// LLVM's wrappers can neither stop early nor survive a failed allocation, so
// expanding calls the libraries themselves.

#include "Binary/Containers/Compression.h"

#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Compression.h"

#include <lz4.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

using llvm::StringRef;

namespace kiln {
namespace {

struct Progress {
  uint64_t read = 0;
  uint64_t written = 0;
  bool ended = false;
};

using ZstdContext = std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)>;
using Room = llvm::MutableArrayRef<char>;

} // namespace

StringRef compressionName(Compression method) {
  constexpr StringRef names[] = {"none", "zlib", "zstd", "lz4"};
  return names[static_cast<size_t>(method)];
}

/// With `reuse`, overwrites `room` again and again, up to `limit` bytes.
static llvm::Expected<Progress> inflateInto(StringRef stored, Room room,
                                            uint64_t limit, bool reuse) {
  constexpr uint64_t step = 1 << 30; // zlib counts in 32 bits.
  z_stream stream = {};
  if (inflateInit(&stream) != Z_OK)
    return fail("zlib is out of memory");
  int status = Z_OK;
  while (status == Z_OK) {
    uint64_t at = reuse ? 0 : stream.total_out;
    stream.next_in = stored.bytes_begin() + stream.total_in;
    stream.avail_in = std::min(step, stored.size() - stream.total_in);
    stream.next_out = reinterpret_cast<Bytef *>(room.data() + at);
    stream.avail_out =
        std::min({step, room.size() - at, limit - stream.total_out});
    status = inflate(&stream, Z_NO_FLUSH);
  }
  Progress progress{stream.total_in, stream.total_out, status == Z_STREAM_END};
  std::string cause = stream.msg ? stream.msg : "it cannot be decoded";
  inflateEnd(&stream);
  if (status != Z_STREAM_END && status != Z_BUF_ERROR)
    return fail("the zlib data is damaged: {0}", cause);
  return progress;
}

static llvm::Error checkZstd(size_t outcome) {
  if (ZSTD_isError(outcome))
    return fail("the zstd data is damaged: {0}", ZSTD_getErrorName(outcome));
  return llvm::Error::success();
}

static llvm::Expected<ZstdContext> createZstdContext() {
  ZstdContext context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context)
    return fail("zstd is out of memory");
  return context;
}

static llvm::Expected<uint64_t> expandInto(Compression method, StringRef stored,
                                           Room room) {
  if (method == Compression::Zlib) {
    KILN_ASSIGN(Progress progress,
                inflateInto(stored, room, room.size(), false));
    if (!progress.ended)
      return fail("the zlib data is cut short, or longer than its header says");
    return progress.written;
  }
  if (method == Compression::Zstd) {
    // Making a context takes as long as expanding a small cubin.
    thread_local ZstdContext context(nullptr, ZSTD_freeDCtx);
    if (!context) {
      KILN_ASSIGN(context, createZstdContext());
    }
    size_t size = ZSTD_decompressDCtx(context.get(), room.data(), room.size(),
                                      stored.data(), stored.size());
    KILN_TRY(checkZstd(size));
    return size;
  }
  int size = std::max(stored.size(), room.size()) > LZ4_MAX_INPUT_SIZE
                 ? -1
                 : LZ4_decompress_safe(stored.data(), room.data(),
                                       static_cast<int>(stored.size()),
                                       static_cast<int>(room.size()));
  if (size < 0)
    return fail("the LZ4 data is damaged");
  return size;
}

llvm::Expected<Blob> decompress(Compression method, StringRef stored,
                                uint64_t size) {
  if (size > largestExpansion)
    return fail("it would expand to {0}, and the limit is {1}", humanSize(size),
                humanSize(largestExpansion));
  // Pages that a false size leaves untouched cost nothing.
  std::shared_ptr<char> buffer(static_cast<char *>(std::malloc(size + 1)),
                               std::free);
  if (!buffer)
    return fail("there is no memory to expand it to {0}", humanSize(size));
  KILN_ASSIGN(uint64_t found, expandInto(method, stored, {buffer.get(), size}));
  if (found != size)
    return fail("it expands to {0} bytes, but its header says {1}", found,
                size);
  return Blob(buffer, {buffer.get(), size});
}

llvm::Expected<std::string> decompressStart(Compression method,
                                            StringRef stored, uint64_t size) {
  std::string start(size, '\0');
  if (method == Compression::Zlib) {
    KILN_ASSIGN(Progress progress,
                inflateInto(stored, {start.data(), size}, size, false));
    start.resize(progress.written);
    return start;
  }
  KILN_ASSIGN(ZstdContext context, createZstdContext());
  ZSTD_inBuffer input{stored.data(), stored.size(), 0};
  ZSTD_outBuffer output{start.data(), size, 0};
  KILN_TRY(checkZstd(ZSTD_decompressStream(context.get(), &output, &input)));
  start.resize(output.pos);
  return start;
}

llvm::Expected<uint64_t> compressedLength(Compression method, StringRef stored,
                                          uint64_t rawSize) {
  if (method == Compression::Zstd) {
    size_t size = ZSTD_findFrameCompressedSize(stored.data(), stored.size());
    KILN_TRY(checkZstd(size));
    return size;
  }
  std::vector<char> scratch(1 << 16);
  KILN_ASSIGN(Progress progress, inflateInto(stored, scratch, rawSize, true));
  if (!progress.ended)
    return fail("the zlib data is cut short, or longer than its header says");
  return progress.read;
}

std::string compress(Compression method, StringRef bytes) {
  if (method == Compression::Lz4) {
    std::string block(LZ4_compressBound(static_cast<int>(bytes.size())), '\0');
    block.resize(LZ4_compress_default(bytes.data(), block.data(),
                                      static_cast<int>(bytes.size()),
                                      static_cast<int>(block.size())));
    return block;
  }
  llvm::SmallVector<uint8_t, 0> compressed;
  if (method == Compression::Zstd)
    llvm::compression::zstd::compress(llvm::arrayRefFromStringRef(bytes),
                                      compressed);
  else
    llvm::compression::zlib::compress(llvm::arrayRefFromStringRef(bytes),
                                      compressed);
  return {compressed.begin(), compressed.end()};
}

} // namespace kiln
