#include "model/erased.hpp"

#include "model/kind.hpp"

namespace outboxd {
namespace {

constexpr std::string_view erased_ending = R"(,"erased":true,"data":{}})";

}  // namespace

Event without_data(const Event& event) {
  // A plain `deleted` event must not pass for a notice, which more destinations take.
  const bool about_record = event.about_record && !event.is_record("deleted");
  std::string body = event.body.substr(0, event.body.find(R"(,"data":)")).append(erased_ending);
  return {event.seq, event.type, event.subject, about_record, std::move(body), event.traceparent};
}

bool is_erased(const Event& event) { return event.body.ends_with(erased_ending); }

bool is_withheld(const Event& event, const KindTraits& kind) {
  return is_erased(event) && !kind.is_mirror && (!event.is_erasure() || kind.is_for_people);
}

}  // namespace outboxd
