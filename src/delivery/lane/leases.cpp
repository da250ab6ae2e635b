#include "delivery/lane/leases.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "json/writer.hpp"

namespace outboxd {
namespace {

const std::string page_prefix = "lane.leases.";
constexpr std::int64_t entries_per_page = 32;

std::int64_t page_of(Seq entry) { return number(entry) / entries_per_page; }

void write_lease(JsonWriter& out, const Lease& lease) {
  out.value(std::vector<std::int64_t>{number(lease.entry), lease.secret, millis(lease.began), millis(lease.until),
                                      lease.tries, static_cast<std::int64_t>(lease.subject),
                                      static_cast<std::int64_t>(lease.given_up), lease.drops_reply ? 1 : 0});
}

Lease read_lease(JsonView stored) {
  const std::vector<JsonView> values = stored.elements();
  const auto at = [&](std::size_t index) { return index < values.size() ? values[index].integer().value_or(0) : 0; };
  return {.entry = Seq{at(0)},
          .secret = at(1),
          .began = Instant(Duration(at(2))),
          .until = Instant(Duration(at(3))),
          .tries = static_cast<int>(at(4)),
          .subject = static_cast<SubjectMark>(at(5)),
          .given_up = static_cast<Drop>(at(6)),
          .drops_reply = at(7) != 0};
}

}  // namespace

std::string Lease::receipt() const { return fmt::format("{}-{:016x}", number(entry), secret); }

void Leases::reread_notes() {
  by_entry_.clear();
  by_end_.clear();
  for (const auto& [key, page] : notes_->with_prefix(page_prefix)) {
    for (const JsonView stored : JsonView::trusted(page).elements()) put(read_lease(stored));
  }
  changed_pages_.clear();
}

void Leases::write_notes() {
  for (const std::int64_t page : std::exchange(changed_pages_, {})) {
    const std::string key = page_prefix + std::to_string(page);
    auto each = by_entry_.lower_bound(Seq{page * entries_per_page});
    const auto end = by_entry_.lower_bound(Seq{(page + 1) * entries_per_page});
    if (each == end) {
      notes_->erase(key);
      continue;
    }
    JsonWriter out;
    for (out.begin_array(); each != end; ++each) write_lease(out, each->second);
    notes_->set(key, out.end_array().take());
  }
}

const Lease* Leases::find(Seq entry) const {
  const auto found = by_entry_.find(entry);
  return found == by_entry_.end() ? nullptr : &found->second;
}

const Lease* Leases::find(std::string_view receipt) const {
  const auto entry = parse_integer(receipt.substr(0, receipt.find('-')));
  const Lease* lease = entry ? find(Seq{*entry}) : nullptr;
  return lease != nullptr && lease->receipt() == receipt ? lease : nullptr;
}

std::vector<Lease> Leases::all() const {
  std::vector<Lease> leases;
  leases.reserve(by_entry_.size());
  for (const auto& [entry, lease] : by_entry_) leases.push_back(lease);
  return leases;
}

void Leases::put(const Lease& lease) {
  if (const Lease* before = find(lease.entry)) by_end_.erase({before->until, before->entry});
  by_entry_[lease.entry] = lease;
  by_end_.emplace(lease.until, lease.entry);
  changed_pages_.insert(page_of(lease.entry));
}

void Leases::remove(Seq entry) {
  const auto node = by_entry_.extract(entry);
  if (!node) return;
  by_end_.erase({node.mapped().until, entry});
  changed_pages_.insert(page_of(entry));
}

}  // namespace outboxd
