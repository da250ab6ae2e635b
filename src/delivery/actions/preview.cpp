#include "delivery/actions/preview.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "delivery/actions/find_event.hpp"
#include "model/secrets.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

constexpr std::size_t searched_bytes_max = 4 << 20;

std::optional<Event> newest_taken(Database& database, const Filter& filter) {
  std::optional<Event> found;
  std::size_t searched_bytes = 0;
  FeedQuery query{.descending = true};
  scan_feed(database, query, false, [&](Seq seq, std::string_view body) {
    if (auto entry = find_entry(database, seq); entry && filter.takes(entry->event)) found = std::move(entry->event);
    searched_bytes += body.size();
    return !found && searched_bytes < searched_bytes_max;
  });
  return found;
}

Event event_called(Database& database, const std::string& id) {
  auto entry = find_event(database, id);
  if (!entry) throw Problem(code::not_found, "There is no event " + quote(id), "It may have been pruned.");
  return std::move(entry->event);
}

void mask_secret_parts(std::vector<FilledTemplate>& parts, const Destination& destination) {
  const FieldList& declared = destination.traits().fields;
  const auto secrets = secret_values(destination.traits(), destination.fields.view());
  for (FilledTemplate& part : parts) {
    const auto field = std::ranges::find(declared, part.field, &Field::name);
    if (field == declared.end() || field->secret == Secret::none) continue;
    for (const std::string& secret : secrets) replace_all(part.text, secret, secret_mask);
  }
}

}  // namespace

Preview preview(Store& store, const Destination& destination, const std::optional<std::string>& event_id) {
  Preview result;
  {
    const auto database = store.readers().for_api();
    result.event = event_id ? event_called(*database, *event_id) : newest_taken(*database, destination.filter);
  }
  if (!result.event) return result;
  result.is_taken = destination.filter.takes(*result.event);
  const JsonText& settings = destination.fields;
  const auto sent = destination.as_sent(std::make_shared<const Event>(*result.event));
  try {
    result.parts = destination.kind->fill_templates(settings.view(), *sent);
  } catch (const std::runtime_error& fault) {
    result.error = fault.what();
  }
  mask_secret_parts(result.parts, destination);
  return result;
}

}  // namespace outboxd
