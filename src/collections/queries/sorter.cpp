#include "collections/queries/sorter.hpp"

#include <endian.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/sodium.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

using Length = std::uint32_t;
using Nonce = std::array<unsigned char, crypto_aead_chacha20poly1305_NPUBBYTES>;

constexpr std::size_t block_bytes = 8 * kib;
constexpr std::size_t written_at_once_bytes = 256 * kib;
constexpr std::int64_t freed_at_once_bytes = 256 * kib;

void append_length(std::string& out, std::size_t size) {
  const auto length = static_cast<Length>(size);
  out.append(reinterpret_cast<const char*>(&length), sizeof length);
}

Length length_at(const char* bytes) {
  Length length = 0;
  std::memcpy(&length, bytes, sizeof length);
  return length;
}

/// An item is its two lengths, its key and its id.
Sorter::Item item_at(const std::string& items, std::size_t offset) {
  const char* start = items.data() + offset;
  const std::string_view key(start + 2 * sizeof(Length), length_at(start));
  return {key, {key.data() + key.size(), length_at(start + sizeof(Length))}};
}

std::size_t bytes_of(Sorter::Item item) { return 2 * sizeof(Length) + item.key.size() + item.id.size(); }

/// No place in the file is written twice.
Nonce nonce_for(std::int64_t offset) {
  Nonce nonce{};
  std::memcpy(nonce.data(), &offset, sizeof offset);
  return nonce;
}

Descriptor open_unnamed(const std::string& folder) {
  std::string path = folder + "/sort-XXXXXX";
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (!file) throw storage_problem("make a scratch file", errno);
  unlink(path.c_str());
  return file;
}

void write_at(const Descriptor& file, std::int64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(file.get(), bytes.data(), bytes.size(), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) throw storage_problem("write a scratch file", errno);
    bytes.remove_prefix(static_cast<std::size_t>(written));
    offset += written;
  }
}

Problem damaged_scratch() { return {code::storage_error, "A scratch file does not read back as it was written"}; }

std::string read_at(const Descriptor& file, std::int64_t offset, std::size_t count) {
  std::string bytes(count, '\0');
  const ssize_t got = pread(file.get(), bytes.data(), count, offset);
  if (got < 0) throw storage_problem("read a scratch file", errno);
  if (static_cast<std::size_t>(got) != count) throw damaged_scratch();
  return bytes;
}

}  // namespace

Sorter::Sorter(Store& store, std::size_t run_bytes) : store_(store), run_bytes_(run_bytes) {}

void Sorter::add(Item item) {
  if (!places_.empty() && items_.size() + bytes_of(item) + places_.size() * sizeof(Place) > run_bytes_) write_run();
  Place place{{}, items_.size()};
  std::memcpy(place.start.data(), item.key.data(), std::min(item.key.size(), sizeof place.start));
  for (std::uint64_t& word : place.start) word = be64toh(word);
  places_.push_back(place);
  append_length(items_, item.key.size());
  append_length(items_, item.id.size());
  items_.append(item.key).append(item.id);
}

void Sorter::sort_places() {
  std::ranges::sort(places_, [this](const Place& left, const Place& right) {
    if (left.start[0] != right.start[0]) return left.start[0] < right.start[0];
    if (left.start[1] != right.start[1]) return left.start[1] < right.start[1];
    return item_at(items_, left.offset).key < item_at(items_, right.offset).key;
  });
}

void Sorter::write_run() {
  if (const auto refusal = store_.disk().make_room()) throw Problem(*refusal);
  if (!file_) {
    start_sodium();
    secret_.resize(crypto_aead_chacha20poly1305_KEYBYTES);
    crypto_aead_chacha20poly1305_keygen(raw(secret_));
    file_ = open_unnamed(store_.folder().path);
  }
  sort_places();
  const std::int64_t start = file_bytes_;
  std::string block;
  std::string sealed;
  for (const Place& place : places_) {
    const bool is_last = &place == &places_.back();
    block.append(items_, place.offset, bytes_of(item_at(items_, place.offset)));
    if (block.size() < block_bytes && !is_last) continue;
    append_block(sealed, block);
    block.clear();
    if (sealed.size() < written_at_once_bytes && !is_last) continue;
    write_at(file_, file_bytes_, sealed);
    file_bytes_ += std::ssize(sealed);
    sealed.clear();
  }
  runs_.push_back({start, start, file_bytes_});
  items_.clear();
  places_.clear();
}

/// `sealed` is to follow what the file has.
void Sorter::append_block(std::string& sealed, std::string_view block) const {
  const Nonce nonce = nonce_for(file_bytes_ + std::ssize(sealed));
  const std::size_t bytes = block.size() + crypto_aead_chacha20poly1305_ABYTES;
  append_length(sealed, bytes);
  sealed.resize(sealed.size() + bytes);
  crypto_aead_chacha20poly1305_encrypt(raw(sealed) + sealed.size() - bytes, nullptr, raw(block), block.size(), nullptr,
                                       0, nullptr, nonce.data(), raw(std::string_view(secret_)));
}

bool Sorter::read_block(Run& run) const {
  if (run.offset - run.kept_from >= freed_at_once_bytes) {
    // Where the file system cannot do this, the space comes back at the end.
    (void)fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, run.kept_from, run.offset - run.kept_from);
    run.kept_from = run.offset;
  }
  if (run.offset == run.end) return false;
  const Nonce nonce = nonce_for(run.offset);
  const Length bytes = length_at(read_at(file_, run.offset, sizeof(Length)).data());
  run.offset += static_cast<std::int64_t>(sizeof(Length));
  if (bytes <= crypto_aead_chacha20poly1305_ABYTES || bytes > run.end - run.offset) throw damaged_scratch();
  const std::string sealed = read_at(file_, run.offset, bytes);
  run.offset += bytes;
  run.block.resize(bytes - crypto_aead_chacha20poly1305_ABYTES);
  run.at = 0;
  if (crypto_aead_chacha20poly1305_decrypt(raw(run.block), nullptr, nullptr, raw(std::string_view(sealed)), bytes,
                                           nullptr, 0, nonce.data(), raw(std::string_view(secret_))) != 0) {
    throw damaged_scratch();
  }
  return true;
}

void Sorter::start_reading() {
  if (runs_.empty()) return sort_places();
  write_run();
  std::string().swap(items_);
  std::vector<Place>().swap(places_);
  for (Run& run : runs_) {
    if (read_block(run)) heap_.push_back(&run);
  }
}

std::optional<Sorter::Item> Sorter::next() {
  const auto is_later = [](const Run* left, const Run* right) {
    return item_at(left->block, left->at).key > item_at(right->block, right->at).key;
  };
  if (!std::exchange(is_reading_, true)) {
    start_reading();
    std::ranges::make_heap(heap_, is_later);
  } else if (!heap_.empty()) {
    Run& given = *heap_.back();
    given.at += bytes_of(item_at(given.block, given.at));
    if (given.at < given.block.size() || read_block(given)) {
      std::ranges::push_heap(heap_, is_later);
    } else {
      heap_.pop_back();
    }
  }
  if (places_given_ < places_.size()) return item_at(items_, places_[places_given_++].offset);
  if (heap_.empty()) return std::nullopt;
  std::ranges::pop_heap(heap_, is_later);
  return item_at(heap_.back()->block, heap_.back()->at);
}

}  // namespace outboxd
