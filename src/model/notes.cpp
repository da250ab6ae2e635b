#include "model/notes.hpp"

#include <utility>

namespace outboxd {

std::optional<std::string> Notes::get(const std::string& key) const {
  const Lock lock(mutex_);
  const auto found = values_.find(key);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

std::map<std::string, std::string> Notes::with_prefix(const std::string& prefix) const {
  const Lock lock(mutex_);
  std::map<std::string, std::string> found;
  for (auto note = values_.lower_bound(prefix); note != values_.end() && note->first.starts_with(prefix); ++note) {
    found.insert(*note);
  }
  return found;
}

void Notes::set(const std::string& key, std::string value) {
  const Lock lock(mutex_);
  const auto [note, added] = values_.try_emplace(key);
  if (!added && note->second == value) return;
  note->second = value;
  changes_[key] = std::move(value);
}

void Notes::erase(const std::string& key) {
  const Lock lock(mutex_);
  if (values_.erase(key) > 0) changes_[key] = std::nullopt;
}

void Notes::restore(const std::string& key, const std::optional<std::string>& value) {
  const Lock lock(mutex_);
  if (value) {
    values_[key] = *value;
  } else {
    values_.erase(key);
  }
}

Notes::Changes Notes::take_changes() {
  const Lock lock(mutex_);
  return std::exchange(changes_, {});
}

}  // namespace outboxd
