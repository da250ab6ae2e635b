#include "replica/objects/codec.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <utility>

#include "replica/objects/chunk_chain.hpp"

namespace outboxd {
namespace {

constexpr int compression_level = 1;
/// Each side keeps this much of the content: 1 MiB.
constexpr int window_log = 20;

ObjectFault damaged(std::string_view name, std::string_view how) {
  return {ObjectFault::Kind::damaged, fmt::format("The object {} is damaged: {}", name, how)};
}

}  // namespace

class ObjectEncoder::State {
 public:
  State(std::string_view name, const KeyRing& keys, ByteSink out)
      : out_(std::move(out)), chain_(ChunkChain::to_wrap(name, keys, header_)) {
    ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_compressionLevel, compression_level);
    ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_windowLog, window_log);
  }

  /// Content that comes all in the first call, with its end, gets tables no larger than it needs.
  void compress(std::string_view content, bool ends) {
    ZSTD_inBuffer input{content.data(), content.size(), 0};
    for (bool more = true; more;) {
      const auto left = ZSTD_compressStream2(zstd_.get(), &filled_, &input, ends ? ZSTD_e_end : ZSTD_e_continue);
      if (ZSTD_isError(left) != 0) throw std::bad_alloc();
      more = ends ? left > 0 : input.pos < input.size;
      if (filled_.pos == filled_.size) emit(false);
    }
    if (ends) emit(true);
  }

 private:
  void emit(bool is_last) {
    if (!header_.empty()) out_(std::exchange(header_, {}));
    out_(chain_->wrap({chunk_.data(), std::exchange(filled_.pos, 0)}, is_last));
  }

  ByteSink out_;
  /// Until it is written.
  std::string header_;
  std::unique_ptr<ChunkChain> chain_;
  std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> zstd_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string chunk_ = std::string(ChunkChain::chunk_bytes, '\0');
  ZSTD_outBuffer filled_{chunk_.data(), chunk_.size(), 0};
};

ObjectEncoder::ObjectEncoder(std::string_view name, const KeyRing& keys, ByteSink out)
    : state_(std::make_unique<State>(name, keys, std::move(out))) {}
ObjectEncoder::~ObjectEncoder() = default;
void ObjectEncoder::write(std::string_view content) { state_->compress(content, false); }
void ObjectEncoder::finish(std::string_view rest) { state_->compress(rest, true); }

class ObjectDecoder::State {
 public:
  State(std::string_view name, KeyRing keys, ByteSink out) : name_(name), keys_(std::move(keys)), out_(std::move(out)) {
    ZSTD_DCtx_setParameter(zstd_.get(), ZSTD_d_windowLogMax, window_log);
  }

  void write(std::string_view stored) {
    while (!stored.empty()) {
      const auto wanted = chain_ ? ChunkChain::chunk_bytes + ChunkChain::overhead_bytes : ChunkChain::header_bytes;
      const auto part = stored.substr(0, wanted - pending_.size());
      pending_ += part;
      stored.remove_prefix(part.size());
      if (pending_.size() < wanted) return;
      if (chain_) {
        open_chunk(false);
      } else {
        chain_ = ChunkChain::to_unwrap(name_, keys_, pending_);
      }
      pending_.clear();
    }
  }

  void finish() {
    if (!chain_ || pending_.size() < ChunkChain::overhead_bytes) throw damaged(name_, "it is cut short");
    open_chunk(true);
    if (!is_whole_) throw damaged(name_, "its content is cut short");
  }

 private:
  void open_chunk(bool is_last) {
    const auto chunk = chain_->unwrap(pending_, is_last);
    if (!chunk) throw damaged(name_, "it was cut or altered, or belongs under another name");
    ZSTD_inBuffer input{chunk->data(), chunk->size(), 0};
    for (bool more = !chunk->empty(); more;) {
      ZSTD_outBuffer output{content_.data(), content_.size(), 0};
      const auto left = ZSTD_decompressStream(zstd_.get(), &output, &input);
      if (ZSTD_isError(left) != 0) throw damaged(name_, ZSTD_getErrorName(left));
      is_whole_ = left == 0;
      more = input.pos < input.size || (output.pos == output.size && !is_whole_);
      if (output.pos > 0) out_({content_.data(), output.pos});
    }
  }

  std::string name_;
  KeyRing keys_;
  ByteSink out_;
  /// Null until the header is read.
  std::unique_ptr<ChunkChain> chain_;
  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> zstd_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::string pending_;
  std::string content_ = std::string(ZSTD_DStreamOutSize(), '\0');
  bool is_whole_ = false;
};

ObjectDecoder::ObjectDecoder(std::string_view name, const KeyRing& keys, ByteSink out)
    : state_(std::make_unique<State>(name, keys, std::move(out))) {}
ObjectDecoder::~ObjectDecoder() = default;
void ObjectDecoder::write(std::string_view stored) { state_->write(stored); }
void ObjectDecoder::finish() { state_->finish(); }

std::string encode_object(std::string_view name, const KeyRing& keys, std::string_view content) {
  std::string stored;
  ObjectEncoder(name, keys, [&](std::string_view bytes) { stored += bytes; }).finish(content);
  return stored;
}

std::string decode_object(std::string_view name, const KeyRing& keys, std::string_view stored, std::size_t bytes_max) {
  std::string content;
  ObjectDecoder decoder(name, keys, [&](std::string_view bytes) {
    if (bytes.size() > bytes_max - content.size()) throw damaged(name, "it holds more than such an object can");
    content += bytes;
  });
  decoder.write(stored);
  decoder.finish();
  return content;
}

}  // namespace outboxd
