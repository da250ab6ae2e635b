#include "collections/key_changes.hpp"

#include <functional>

#include "base/mutex.hpp"

namespace outboxd {
namespace {

constexpr std::size_t mark_count = 1 << 21;

std::size_t mark_of(std::string_view id) { return std::hash<std::string_view>()(id) % mark_count; }

struct Listeners {
  Mutex mutex;
  std::vector<KeyChanges*> all GUARDED_BY(mutex);
};

Listeners& the_listeners() {
  static Listeners listeners;
  return listeners;
}

}  // namespace

KeyChanges::KeyChanges(const Database& writing, std::int64_t index) : writing_(&writing), index_(index) {
  Listeners& listeners = the_listeners();
  const Lock lock(listeners.mutex);
  listeners.all.push_back(this);
}

KeyChanges::~KeyChanges() {
  Listeners& listeners = the_listeners();
  const Lock lock(listeners.mutex);
  std::erase(listeners.all, this);
}

void KeyChanges::note(const Database& writing, std::int64_t index, std::string_view id) {
  Listeners& listeners = the_listeners();
  const Lock lock(listeners.mutex);
  for (KeyChanges* listener : listeners.all) {
    if (listener->writing_ != &writing || listener->index_ != index) continue;
    listener->marks_.resize(mark_count);
    listener->marks_[mark_of(id)] = true;
  }
}

bool KeyChanges::may_include(std::string_view id) const { return !marks_.empty() && marks_[mark_of(id)]; }

}  // namespace outboxd
