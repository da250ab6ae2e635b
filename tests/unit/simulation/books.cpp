#include "unit/simulation/books.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.hpp"

namespace outboxd::test {

std::string Value::mark() const { return fmt::format("~mark {}~", version); }

std::string Value::text() const {
  return fmt::format(R"({{"version":{},"low":{},"mark":"{}","group":{},"email":{},"count":{},"padding":"{}"}})",
                     version, low, mark(), group, email ? std::to_string(*email) : "null", count,
                     std::string(padding, 'x'));
}

std::string Rules::text() const {
  return fmt::format(R"({{"indexes":[{}],"unique":[{}],"ids":"{}"{}{}}})", is_indexed ? R"(["group"])" : "",
                     is_unique ? R"(["email"])" : "", has_sequence ? "sequence" : "time",
                     expire_after ? fmt::format(R"(,"expire_after":"{}")", format_duration(*expire_after)) : "",
                     expire_events ? R"(,"expire_events":true)" : "");
}

void Knowledge::add(const Knowledge& other) {
  highest_seq = std::max(highest_seq, other.highest_seq);
  highest_number = std::max(highest_number, other.highest_number);
  for (const auto& [subject, notice] : other.erasures) erasures[subject] = std::max(erasures[subject], notice);
}

void Books::put(Seq seq, Written event, const Value& value) {
  const auto before = records.find(event.subject);
  if (before != records.end()) event.replaced = before->second.value.version;
  event.starts = value.low && (before == records.end() || !before->second.value.low);
  event.matches = value.low;
  event.is_blind = doubt.holds();
  event.is_about_record = event.needs_record = true;
  event.data = value.text();
  event.mark = value.mark();
  if (!value.low) note_lapse(event.subject, seq, false);
  event.has_lapsed = !value.low;
  records[event.subject] = {value, event.born, before == records.end() ? seq : before->second.created};
  versions[event.subject] = seq;
  events[seq] = std::move(event);
}

void Books::remove(Seq seq, Written event, bool has_expired) {
  const Seq outdates = has_expired ? std::min(seq, version_of(event.subject)) : seq;
  for (Posted& each : failed) each.is_outdated |= each.subject == event.subject && each.after < outdates;
  event.is_about_record = true;
  note_lapse(event.subject, seq, true);
  // In doubt, a removal may be read only after a later write.
  if (version_of(event.subject) < seq) {
    records.erase(event.subject);
    versions[event.subject] = seq;
  }
  events[seq] = std::move(event);
}

void Books::erase(Seq seq, Written notice) {
  withdraw(notice.subject, seq);
  known.erasures[notice.subject] = seq;
  notice.is_notice = notice.starts = true;
  notice.data = "{}";
  remove(seq, std::move(notice));
}

void Books::withdraw(const std::string& subject, Seq notice) {
  for (auto& [seq, event] : events) event.is_erased |= seq < notice && event.subject == subject;
  std::erase_if(timers, [&](const auto& each) { return each.second.subject == subject && each.second.after < notice; });
  std::erase_if(failed, [&](const Posted& each) { return each.subject == subject && each.after < notice; });
  note_lapse(subject, notice, true);
  if (version_of(subject) < notice) records.erase(subject);
}

void Books::note_lapse(const std::string& subject, Seq seq, bool is_gone) {
  for (auto& [earlier, event] : events) {
    if (earlier >= seq || !event.needs_record || event.subject != subject) continue;
    event.has_lapsed = true;
    event.is_orphan |= is_gone;
  }
}

const Written* Books::erased_in(std::string_view bytes) const {
  for (const auto& [seq, event] : events) {
    if (event.is_erased && !event.mark.empty() && bytes.find(event.mark) != std::string_view::npos) return &event;
  }
  return nullptr;
}

Seq Books::version_of(const std::string& subject) const {
  const auto found = versions.find(subject);
  return found == versions.end() ? Seq{} : found->second;
}

const Rules& Books::rules_for(const std::string& subject) const {
  static const Rules none;
  const auto found = rules.find(RecordKey::of_subject(subject).collection);
  return found == rules.end() ? none : found->second;
}

}  // namespace outboxd::test
