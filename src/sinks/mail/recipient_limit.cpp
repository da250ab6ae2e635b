#include "sinks/mail/recipient_limit.hpp"

#include "base/crypto.hpp"
#include "model/rate_window.hpp"

namespace outboxd {
namespace {

constexpr const char* note_prefix = "to#";
/// How soon to ask again when the last places are held by mails in flight, which may yet fail.
constexpr Duration in_flight_wait = 250ms;

/// An address may come from a record, and must not outlive its erasure.
std::string note_of(std::string_view address) { return note_prefix + hex_encode(sha256({address}).substr(0, 12)); }

RateWindow window_of(const Notes& notes, const std::string& address) {
  return RateWindow::from_text(notes.get(note_of(address)).value_or(""));
}

}  // namespace

RecipientLimit::RecipientLimit(Rate rate, const RunningClock& clock, std::shared_ptr<Notes> notes)
    : rate_(rate), clock_(clock), notes_(std::move(notes)) {}

std::optional<Duration> RecipientLimit::reserve(const std::string& address) {
  const Lock lock(mutex_);
  const Instant now = clock_.now();
  if (now >= next_sweep_) forget_clear_windows(now);

  const RateWindow window = window_of(*notes_, address);
  if (const Instant opens = window.opens_at(rate_, now); opens > now) return opens - now;
  std::int64_t& held = in_flight_[address];
  if (held >= rate_.count || window.opens_at({rate_.count - held, rate_.period}, now) > now) return in_flight_wait;
  ++held;
  return std::nullopt;
}

void RecipientLimit::settle(const std::string& address, bool sent) {
  const Lock lock(mutex_);
  if (--in_flight_[address] == 0) in_flight_.erase(address);
  if (!sent) return;
  RateWindow window = window_of(*notes_, address);
  window.use(rate_, clock_.now());
  notes_->set(note_of(address), window.to_text());
}

void RecipientLimit::forget_clear_windows(Instant now) {
  for (const auto& [key, text] : notes_->with_prefix(note_prefix)) {
    if (RateWindow::from_text(text).is_clear(rate_, now)) notes_->erase(key);
  }
  next_sweep_ = now + rate_.period / 4;
}

}  // namespace outboxd
