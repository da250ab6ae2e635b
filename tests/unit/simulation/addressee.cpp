#include "unit/simulation/addressee.hpp"

#include <algorithm>

#include "base/units.hpp"

namespace outboxd::test {

std::string Addressee::Settings::fields() const {
  return fmt::format(R"("ordering":"{}","replaces":{}{}{}{})", ordering, replaces,
                     takes_starts ? R"(,"where":{"low":true},"when":"starts_matching")" : "",
                     shows_previous ? R"(,"include":["previous"])" : "",
                     delay ? fmt::format(R"(,"delay":"{}")", format_duration(*delay)) : "");
}

bool Addressee::must_arrive(const Written& event) const {
  if (event.is_silent || event.is_erased) return false;
  if (!settings_.takes_starts) return !settings_.delay || !event.is_orphan;
  return event.starts && !event.is_blind && (!settings_.delay || !event.has_lapsed);
}

void Addressee::check(const Send& send) {
  const auto& events = world_.books.events;
  std::set<Seq> ahead_in_batch;
  for (const Delivery& delivery : send.batch) {
    const Event& sent = *delivery.event;
    // Damage may have kept the model from reading it.
    if (world_.is_in_doubt() && !events.contains(sent.seq)) world_.explain({.seq = sent.seq, .event = sent});
    const auto event = events.find(sent.seq);
    if (!world_.journal.demand(event != events.end(), "{}: {} was invented", name_, number(sent.seq))) return;
    check_content(sent, event->second);
    check_right_to_go(sent.seq, event->second);
    check_order(sent.seq, event->second, ahead_in_batch);
    ahead_in_batch.insert(sent.seq);
    if (send.batch.size() == 1) ++fates_[sent.seq].lone_tries;
  }
}

void Addressee::check_content(const Event& sent, const Written& event) {
  const bool is_intact = sent.id() == event.id && sent.subject == event.subject &&
                         sent.is_erasure() == event.is_notice &&
                         (event.data.empty() || sent.data().text() == event.data);
  world_.journal.demand(is_intact, "{}: {} was altered: {}", name_, number(sent.seq), sent.body);
  const auto previous = sent.json()["previous"]["version"].integer();
  const bool may_lack_them = !previous && sent.seq <= world_.books.doubted_through;
  world_.journal.demand(previous == (settings_.shows_previous ? event.replaced : std::nullopt) || event.is_blind ||
                            may_lack_them || (!previous && world_.is_in_doubt()),
                        "{}: {} has the wrong old values", name_, number(sent.seq));
}

void Addressee::check_right_to_go(Seq seq, const Written& event) {
  const auto forbid = [&](bool is_so, const char* what) {
    world_.claim(!is_so, Stake::anything(seq), "{}: {} {}", name_, number(seq), what);
  };
  // An earlier notice holds nothing, and may be repeated like any event.
  forbid(event.is_erased && !event.is_notice, "was erased");
  forbid(event.is_silent, "was for the mirrors alone");
  // Filters take an update whose old values are damaged for a creation.
  const bool may_lack_old_values = world_.is_in_doubt() || seq <= world_.books.doubted_through;
  forbid(settings_.takes_starts && !event.starts && !event.is_blind && !(event.matches && may_lack_old_values),
         "starts no match");
  if (!settings_.delay || event.is_notice) return;
  forbid(!world_.calendar.may_have_passed(event.born.earliest, *settings_.delay), "is early");
  // The redrive of a dead letter is judged by its record as it is.
  const bool is_first_try = fates_[seq].lone_tries == 0;
  forbid(settings_.takes_starts && is_first_try && event.has_lapsed, "has not matched all the while");
  forbid(event.is_orphan && (is_first_try || !world_.books.records.contains(event.subject)), "outlived its record");
}

void Addressee::check_order(Seq seq, const Written& event, const std::set<Seq>& ahead_in_batch) {
  const bool is_redriven = settings_.replaces && event.is_about_record && fates_[seq].may_have_died();
  for (const auto& [other_seq, other] : world_.books.events) {
    const bool shares_subject = other.subject == event.subject;
    if (other_seq < seq) {
      const bool is_ahead =
          settings_.ordering == "strict" || (shares_subject && (settings_.ordering == "subject" || other.is_notice));
      if (!is_ahead || !must_arrive(other) || ahead_in_batch.contains(other_seq)) continue;
      world_.claim(fates_[other_seq].may_have_ended(), Stake::event(other_seq), "{}: {} overtook {}", name_,
                   number(seq), number(other_seq));
    } else if (other_seq > seq && is_redriven && shares_subject && other.is_about_record) {
      // An upset may have made the box forget the arrival, and so may a discard while it was in flight.
      const Fate& later = fates_[other_seq];
      const bool is_known = later.heard_in == world_.memory.upsets && !later.is_excused;
      world_.journal.demand(!is_known || world_.is_in_doubt() || world_.box.has_lacked_room,
                            "{}: {} would overwrite {}", name_, number(seq), number(other_seq));
    }
  }
}

void Addressee::note_answer(const Send& send, Verdict verdict, bool is_late) {
  for (const Delivery& delivery : send.batch) {
    Fate& fate = fates_[delivery.event->seq];
    fate.has_arrived |= verdict == Verdict::delivered;
    if (verdict == Verdict::delivered && !is_late) fate.heard_in = world_.memory.upsets;
    fate.is_rejected |= verdict == Verdict::rejected && send.batch.size() == 1;
  }
}

void Addressee::excuse(Seq seq) { fates_[seq].is_excused = true; }

bool Addressee::is_superseded(Seq seq, const Written& event) {
  const auto& events = world_.books.events;
  return settings_.replaces && event.is_about_record && fates_[seq].may_have_died() &&
         std::any_of(events.upper_bound(seq), events.end(), [&](const auto& later) {
           return later.second.subject == event.subject && later.second.is_about_record;
         });
}

void Addressee::check_trace(Seq seq, const DeliveryTrace& trace) {
  const Written& event = world_.books.events.at(seq);
  const Fate& fate = fates_[seq];
  bool is_true = true;
  switch (trace.state) {
    case DeliveryState::delivered: is_true = fate.has_arrived; break;
    case DeliveryState::dead: is_true = fate.may_have_died(); break;
    case DeliveryState::discarded:
      // One that gives no reason is an operator's doing.
      is_true = trace.drop == Drop::none     ? fate.is_excused
                : trace.drop == Drop::erased ? event.is_erased
                                             : is_superseded(seq, event);
      break;
    case DeliveryState::dropped: is_true = event.is_orphan || (settings_.takes_starts && event.has_lapsed); break;
    default: break;
  }
  world_.claim(is_true, Stake::anything(seq), "{}: the trace of {} wrongly says {}", name_, number(seq),
               name_of(trace.state));
}

void Addressee::check_nothing_lost() {
  for (const auto& [seq, event] : world_.books.events) {
    const Fate& fate = fates_[seq];
    if (!must_arrive(event) || fate.has_arrived || fate.is_excused || is_superseded(seq, event)) continue;
    // Whether it goes rests on its record too.
    const bool rests_on_more = settings_.delay || settings_.takes_starts;
    world_.claim(false, rests_on_more ? Stake::anything(seq) : Stake::event(seq), "{}: {} never arrived", name_,
                 number(seq));
  }
}

}  // namespace outboxd::test
