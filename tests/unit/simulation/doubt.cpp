#include "unit/simulation/doubt.hpp"

#include <algorithm>
#include <utility>

namespace outboxd::test {

bool Doubt::excuses(const Stake& stake, const std::string& what) {
  if (is_covered(stake)) return true;
  if (holds_) debts_.emplace_back(stake, what);
  return holds_;
}

void Doubt::add_loss(const Damage& line, Seq last_seq) {
  const auto is_same = [&](const Loss& loss) {
    return loss.line.id == line.id && loss.line.detail == line.detail && loss.line.found_at == line.found_at;
  };
  if (std::ranges::none_of(losses_, is_same)) losses_.push_back({line, last_seq});
}

std::optional<std::string> Doubt::reckon() {
  holds_ = false;
  for (const auto& [stake, what] : std::exchange(debts_, {})) {
    if (!is_covered(stake)) return what;
  }
  return std::nullopt;
}

bool Doubt::is_covered(const Stake& stake) const {
  return std::ranges::any_of(losses_, [&](const Loss& loss) {
    if (stake.seq > loss.last_seq) return false;
    if (stake.is_anything) return true;
    if (const auto& events = loss.line.events) return events->first <= stake.seq && stake.seq <= events->second;
    return !loss.line.record || loss.line.record == stake.subject;
  });
}

}  // namespace outboxd::test
