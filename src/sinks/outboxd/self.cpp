#include "sinks/outboxd/self.hpp"

namespace outboxd::up {

void Self::want() {
  if (!is_wanted_.exchange(true)) bell_.ring();
}

void Self::begin_run(const Caller& caller, FindPath find_path) {
  const Lock lock(mutex_);
  caller_ = caller.to_json();
  find_path_ = std::move(find_path);
}

void Self::end_run() {
  const Lock lock(mutex_);
  caller_.reset();
  find_path_ = nullptr;
}

std::optional<JsonText> Self::caller() const {
  const Lock lock(mutex_);
  return caller_;
}

std::vector<std::string> Self::path_of(const std::string& collection) const {
  const Lock lock(mutex_);
  return find_path_ ? find_path_(collection) : std::vector<std::string>();
}

}  // namespace outboxd::up
