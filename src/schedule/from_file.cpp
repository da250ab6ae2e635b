#include "schedule/from_file.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"

namespace outboxd {
namespace {

bool is_stored(Database& database, const ScheduledEvent& wanted) try {
  const auto stored = find_scheduled(database, wanted.key);
  return stored && stored->from_file && stored->type == wanted.type && stored->subject == wanted.subject &&
         stored->data == wanted.data && stored->rule == wanted.rule;
} catch (const Problem& problem) {
  if (!problem.is(code::data_damaged)) throw;
  return false;
}

}  // namespace

ScheduledEvent read_file_event(const std::string& key, JsonView table) {
  Fields fields(table);
  ScheduledEvent event{.key = checked_key(fields, key),
                       .type = fields.required_string("type"),
                       .subject = fields.string("subject"),
                       .data = JsonText(fields.any("data").value_or(JsonView::trusted("{}"))),
                       .from_file = true};
  event.rule = ScheduleRule::read(fields, event.data.view());
  fields.refuse_unknown();
  if (!event.rule.repeat) throw fields.invalid("repeat", "is required");
  check_emitted({event.type, event.subject, false, event.data.view()});
  return event;
}

void apply_file_events(Store& store, const std::vector<ScheduledEvent>& wanted) {
  std::vector<std::string> gone;
  std::vector<const ScheduledEvent*> changed;
  {
    const auto database = store.readers().for_worker();
    gone = keys_from_file(*database);
    for (const ScheduledEvent& event : wanted) {
      std::erase(gone, event.key);
      if (!is_stored(*database, event)) changed.push_back(&event);
    }
  }
  if (gone.empty() && changed.empty()) return;
  store.writer().write([&](Transaction& transaction) {
    for (const std::string& key : gone) cancel_scheduled(transaction, key);
    for (const ScheduledEvent* event : changed) schedule_event(transaction, *event);
  });
  for (const std::string& key : gone) log::info("Withdrew the scheduled event {}, which left the file", quote(key));
  for (const ScheduledEvent* event : changed) log::info("Scheduled {} from the file", quote(event->key));
}

}  // namespace outboxd
