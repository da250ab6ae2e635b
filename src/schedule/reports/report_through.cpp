#include "schedule/reports/report_through.hpp"

#include <algorithm>

#include "collections/arrivals.hpp"
#include "schedule/reports/report.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

struct Stopped {};

}  // namespace

std::optional<JsonText> report_through(Store& store, Queries& queries, const ScheduledEvent& event, const Cut& cut,
                                       const Timeline& timeline, const std::atomic<bool>& stopping) try {
  const std::string collection = event.rule.collection();
  const auto database = store.readers().open_another();
  const auto last = find_cut(*database, event.key, collection);
  std::optional<CreatedAfter> is_new;
  if (last) is_new.emplace(*last, collection, timeline, *database);
  CreatedAfter is_too_new(cut, collection, timeline, *database);
  TimeSpan span{last ? last->time : std::min(event.created_at, cut.time), cut.time};
  const auto takes = [&](const Record& record) {
    if (stopping) throw Stopped();
    if ((is_new && !is_new->holds(record)) || is_too_new.holds(record)) return false;
    if (!last) span.start = std::min(span.start, record.created_at);
    return true;
  };
  const Report report(event.rule, event.data.view());
  const bool is_bounded = is_new && !has_arrivals(*database, collection);
  const JsonText totals = report.totals(queries, is_bounded ? std::optional(is_new->earliest()) : std::nullopt, takes);
  return report.data(totals.view(), span);
} catch (const Stopped&) {
  return std::nullopt;
}

}  // namespace outboxd
