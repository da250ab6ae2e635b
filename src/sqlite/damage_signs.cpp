#include "sqlite/damage_signs.hpp"

#include "base/text.hpp"

namespace outboxd {

void Suspicion::raise(const std::string& what) {
  {
    const Lock lock(mutex_);
    if (pending_) return;
    pending_ = printable(what);
  }
  bell_.ring();
}

std::optional<std::string> Suspicion::pending() const {
  const Lock lock(mutex_);
  return pending_;
}

void Suspicion::note_unrepaired(std::optional<std::string> why) {
  const Lock lock(mutex_);
  unrepaired_ = std::move(why);
}

void Suspicion::note_mended(std::optional<std::string> what) {
  const Lock lock(mutex_);
  mended_ = std::move(what);
}

std::string Suspicion::describe() const {
  const Lock lock(mutex_);
  return unrepaired_.value_or(pending_.value_or(mended_.value_or("")));
}

void Suspicion::lay_to_rest() {
  const Lock lock(mutex_);
  pending_.reset();
}

}  // namespace outboxd
