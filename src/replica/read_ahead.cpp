#include "replica/read_ahead.hpp"

#include <algorithm>
#include <utility>

#include "base/worker.hpp"
#include "replica/chain.hpp"
#include "replica/content.hpp"

namespace outboxd {
namespace {

/// Bounds how many small objects are held.
constexpr std::int64_t weight_least = 16 * kib;

std::int64_t weight_of(const ListedObject& object) {
  return std::clamp(object.bytes, weight_least, ReadAhead::held_bytes_max);
}

/// Never holds more than was listed.
std::string download(ObjectStore& connection, const ListedObject& object) {
  std::string stored;
  stored.reserve(static_cast<std::size_t>(std::max<std::int64_t>(0, object.bytes)));
  connection.get(object.name, [&](std::string_view bytes) {
    if (std::ssize(stored) + std::ssize(bytes) > object.bytes) {
      throw ObjectFault(ObjectFault::Kind::damaged, object.name + " is longer than it was listed");
    }
    stored += bytes;
  });
  return stored;
}

}  // namespace

ReadAhead::ReadAhead(ObjectStore& objects, const KeyRing& keys, std::vector<ListedObject> wanted,
                     const Connections& connections)
    : objects_(objects), keys_(keys), wanted_(std::move(wanted)) {
  try {
    while (threads_.size() < std::min(connections.count, wanted_.size())) {
      threads_.emplace_back([this, connection = connections.open([this] { return stopping_.load(); })] {
        name_this_thread("replica-fetch");
        download_until_fault(*connection);
      });
    }
  } catch (...) {
    stop();
    throw;
  }
}

ReadAhead::~ReadAhead() { stop(); }

void ReadAhead::stop() {
  const Lock lock(mutex_);
  stopping_ = true;
  has_room_.notify_all();
}

std::string ReadAhead::next() {
  const std::string& name = wanted_.at(given_).name;
  const auto stored = take(given_++);
  return stored ? decode_object(name, keys_, *stored, content_bytes_max) : fetch_content(objects_, keys_, name);
}

std::optional<std::string> ReadAhead::take(std::size_t index) {
  const Lock lock(mutex_);
  has_news_.wait(mutex_,
                 [&]() REQUIRES(mutex_) { return ended_.contains(index) || ended_threads_ == threads_.size(); });
  auto found = ended_.extract(index);
  if (found.empty()) return std::nullopt;
  held_bytes_ -= weight_of(wanted_[index]);
  has_room_.notify_all();
  return std::move(found.mapped());
}

std::optional<std::size_t> ReadAhead::claim() {
  const Lock lock(mutex_);
  has_room_.wait(mutex_, [&]() REQUIRES(mutex_) {
    return stopping_ || claimed_ == wanted_.size() || held_bytes_ + weight_of(wanted_[claimed_]) <= held_bytes_max;
  });
  if (stopping_ || claimed_ == wanted_.size()) return std::nullopt;
  held_bytes_ += weight_of(wanted_[claimed_]);
  return claimed_++;
}

void ReadAhead::download_until_fault(ObjectStore& connection) {
  for (bool has_failed = false; !has_failed;) {
    const auto index = claim();
    if (!index) break;
    std::optional<std::string> stored;
    try {
      if (wanted_[*index].bytes <= held_bytes_max) stored = download(connection, wanted_[*index]);
    } catch (const std::exception&) {
      // The caller asks for that object again, and meets the fault itself if it lasts.
      has_failed = true;
    }
    const Lock lock(mutex_);
    ended_.emplace(*index, std::move(stored));
    has_news_.notify_one();
  }
  const Lock lock(mutex_);
  ++ended_threads_;
  has_news_.notify_one();
}

}  // namespace outboxd
