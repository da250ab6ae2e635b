#include "delivery/policy/pace.hpp"

#include <algorithm>
#include <limits>

#include "base/log.hpp"
#include "delivery/lane/state.hpp"

namespace outboxd {
namespace {

const std::string health_note = "lane.health";
const std::string rate_note = "lane.rate";

}  // namespace

void Pace::configure(const Destination& destination, const SinkShape& shape) {
  name_ = destination.name;
  rules_ = {destination.cooldown, destination.retry.cap};
  rate_limit_ = destination.rate_limit;
  rate_counts_deliveries_ = shape.rate_counts_deliveries;
}

void Pace::reread_notes() {
  paused_ = notes_->get(lane_note::paused).value_or("");
  window_ = RateWindow::from_text(notes_->get(rate_note).value_or(""));
  if (const auto saved = notes_->get(health_note)) health_ = Health::from_json(JsonView::trusted(*saved));
  // The pause between probes is our own, unlike a Retry-After, and a fresh start need not sit it out.
  if (health_.state() == Health::State::failing) health_.end_wait();
}

Instant Pace::opens_at(Instant now) const {
  return std::max(
      {now, health_.not_before(), own_wait_until_, rate_limit_ ? window_.opens_at(*rate_limit_, now) : now});
}

std::size_t Pace::deliveries_max(Instant now) const {
  if (!rate_limit_ || !rate_counts_deliveries_) return std::numeric_limits<std::size_t>::max();
  return static_cast<std::size_t>(window_.room(*rate_limit_, now));
}

void Pace::set_paused(std::string reason) {
  paused_ = std::move(reason);
  notes_->set(lane_note::paused, paused_);
  if (health_.state() == Health::State::failing) health_.end_wait();
}

void Pace::forget_last_error() {
  health_.forget_last_error();
  notes_->set(health_note, health_.to_json().text());
}

void Pace::use_rate(std::size_t deliveries, Instant now) {
  if (!rate_limit_) return;
  window_.use(*rate_limit_, now, rate_counts_deliveries_ ? static_cast<std::int64_t>(deliveries) : 1);
  notes_->set(rate_note, window_.to_text());
}

void Pace::observe(const Health::Report& report, Instant now, WallTime wall) {
  const Health::State before = health_.state();
  const bool was_spotless =
      before == Health::State::ok && health_.last_error().summary.empty() && health_.rejections() == 0;
  health_.observe(report, now, wall, rules_);
  if (!was_spotless || report.verdict != Verdict::delivered) notes_->set(health_note, health_.to_json().text());

  if (report.verdict == Verdict::gone && paused_.empty()) {
    set_paused(fmt::format("{} ({})", gone_reason, report.error.summary));
    log::warn("{}: paused. {}", name_, paused_);
  }
  if (health_.state() == before) return;
  if (health_.state() == Health::State::failing) log::warn("{}: failing: {}", name_, report.error.summary);
  if (health_.state() == Health::State::ok && before == Health::State::failing) {
    log::info("{}: working again", name_);
    ++recoveries_;
  }
}

}  // namespace outboxd
