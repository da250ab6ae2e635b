#include "unit/simulation/box.hpp"

namespace outboxd::test {

bool is_in_a_copy(std::string_view path) {
  return path.starts_with("replaced-") || path.starts_with("damaged-") || path.starts_with("backups/");
}

Box::Box(const EngineSettings& settings, bool with_search, std::uint64_t seed) : Rig(settings, with_search, seed) {
  collections.emplace(*store);
}

void Box::boot() {
  has_lacked_room = false;
  try {
    start();
  } catch (const Problem&) {
    stop(Stop::kill);
    throw;
  }
  collections.emplace(*store);
}

void Box::halt(Stop how) {
  collections.reset();
  // A killed process folds no log in.
  how == Stop::kill ? stop_as_it_is() : stop(how);
  is_dying = false;
  make_room();
}

void Box::set_full(bool for_sqlite, bool for_queue) {
  disk.set_full(for_sqlite, for_queue);
  is_full_ = for_sqlite || for_queue;
  has_lacked_room |= is_full_;
}

void Box::make_room() {
  set_full(false, false);
  free_bytes = 100 * gib;
  measure_free = nullptr;
}

}  // namespace outboxd::test
