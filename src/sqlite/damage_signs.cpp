#include "sqlite/damage_signs.hpp"

#include "base/text.hpp"

namespace outboxd {

void DamageSigns::raise(const std::string& what) {
  {
    const Lock lock(mutex_);
    if (pending_) return;
    pending_ = printable(what);
  }
  bell_.ring();
}

std::optional<std::string> DamageSigns::pending() const {
  const Lock lock(mutex_);
  return pending_;
}

void DamageSigns::note_unrepaired(std::optional<std::string> why) {
  const Lock lock(mutex_);
  unrepaired_ = std::move(why);
}

void DamageSigns::note_mended(std::optional<std::string> what) {
  const Lock lock(mutex_);
  mended_ = std::move(what);
}

std::string DamageSigns::describe() const {
  const Lock lock(mutex_);
  return unrepaired_.value_or(pending_.value_or(mended_.value_or("")));
}

void DamageSigns::clear_pending() {
  const Lock lock(mutex_);
  pending_.reset();
}

}  // namespace outboxd
