#include "schedule/reports/reporter.hpp"

#include <algorithm>

#include "schedule/reports/report_through.hpp"

namespace outboxd {
namespace {

/// Time off may come to count meanwhile.
constexpr Duration sleep_max = 1s;
/// In the place of `queries.time_limit`, since nobody waits for a report, or could ask for less.
constexpr Duration report_time_max = 1h;

bool has_erased_since(Store& store, Transaction& transaction, Seq seq) {
  // The writer hears of an erasure in this very commit only afterwards.
  return store.writer().last_notice() > seq ||
         transaction.database().integer("SELECT 1 FROM erasures WHERE seq > ?", seq).has_value();
}

}  // namespace

Duration Reporter::run_once() {
  const auto left = [&] {
    const auto first =
        time_to_first_scheduled(*store_.readers().for_worker(), store_.clock().read(), ScheduledKind::report);
    return first.value_or(sleep_max);
  };
  if (const Duration wait = left(); wait > 0ms) return std::min(wait, sleep_max);
  const auto report = prepare();
  // The further behind, the less likely that this is only the calendar's last millisecond.
  if (!report) return std::clamp<Duration>(1ms - left(), 0ms, sleep_max);
  send(*report);
  return 0ms;
}

std::optional<ReadyReport> Reporter::prepare() {
  std::optional<DueEvent> due;
  BoxClock::Reading time;
  Seq last_seq{};
  store_.writer().write([&](Transaction& transaction) {
    due = first_due_report(transaction);
    time = transaction.time();
    last_seq = transaction.last_seq();
  });
  if (!due) return std::nullopt;

  const ScheduledEvent& event = due->event;
  Cut cut{last_seq, time.now, due->turn.time};
  if (event.rule.repeat) {
    const auto database = store_.readers().open_another();
    const auto last = find_cut(*database, event.key, event.rule.collection());
    cut.move_to_its_time(*database, last ? last->seq : Seq{}, time.wall);
  }
  Queries queries(store_, report_time_max);
  auto data = report_through(store_, queries, event, cut, *time.timeline, stopping_);
  if (!data) return std::nullopt;
  return ReadyReport{std::move(*due), cut, last_seq, std::move(*data)};
}

void Reporter::send(const ReadyReport& report) {
  // Like any scheduled event, it goes out below the free-space floor too.
  store_.writer().write([&](Transaction& transaction) {
    if (has_erased_since(store_, transaction, report.read_after)) return;
    if (!emit_report(transaction, report.due, report.data.view())) return;
    save_cut(transaction, report.due.event.key, report.due.event.rule.collection(), report.cut);
  });
}

}  // namespace outboxd
