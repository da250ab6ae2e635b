#include "unit/simulation/application.hpp"

#include <algorithm>
#include <array>
#include <list>

#include "base/text.hpp"
#include "base/units.hpp"
#include "json/fields.hpp"
#include "model/query/increment.hpp"
#include "unit/simulation/world.hpp"

namespace outboxd::test {
namespace {

using Verb = Op::Verb;

bool is_numbered(const Wish& wish) { return wish.subject.ends_with('/'); }

bool frees_space(const Wish& wish) { return wish.verb == Verb::remove || wish.verb == Verb::cancel; }

std::string describe(const Request& request) {
  constexpr std::array verbs{"put", "patch", "remove", "emit", "increment", "cancel"};
  std::string text = request.is_silent ? "silently" : "";
  for (const Wish& wish : request.wishes) {
    text += fmt::format("{}{} {}{} v{}{}", text.empty() ? "" : ", ",
                        wish.erases ? "erase" : verbs.at(static_cast<std::size_t>(wish.verb)), wish.subject,
                        wish.key.empty() ? "" : " as " + wish.key, wish.value.version, wish.value.low ? " low" : "");
    if (const auto& timing = wish.timing)
      text += timing->at ? " at " + format_time(*timing->at) : " in " + format_duration(timing->delay);
  }
  return text;
}

std::string data_of(const Wish& wish) {
  const Value& value = wish.value;
  switch (wish.verb) {
    case Verb::put: return value.text();
    case Verb::increment: return fmt::format(R"({{"field":"count","by":{},"min":0}})", value.count);
    case Verb::patch:
      return fmt::format(R"({{"version":{},"low":{},"mark":"{}"}})", value.version, value.low, value.mark());
    default: return fmt::format(R"({{"version":{},"mark":"{}"}})", value.version, value.mark());
  }
}

Op op_for(const Wish& wish, JsonView data) {
  Op op{.verb = wish.verb, .data = data, .timing = wish.timing, .scheduled_key = wish.key, .erases = wish.erases};
  if (wish.verb == Verb::emit) {
    op.type = wish.timing ? "timer.rang" : "note.made";
    op.subject = wish.subject;
  } else if (wish.verb != Verb::cancel) {
    op.key = RecordKey::of_subject(wish.subject);
  }
  if (is_numbered(wish)) op.id = Op::Id::missing;
  if (wish.at_version) op.expected.at_one_of = {{*wish.at_version}};
  if (wish.verb == Verb::increment) {
    Fields fields(data);
    op.increment = std::make_shared<Increment>(Increment::read(fields));
  }
  return op;
}

/// For a put, a patch or an increment. Only a put may have no record before it.
Value value_after(const Wish& wish, const std::map<std::string, Stored>& records) {
  if (wish.verb == Verb::put) return wish.value;
  Value value = records.at(wish.subject).value;
  if (wish.verb == Verb::increment) {
    value.count += wish.value.count;
  } else {
    value.version = wish.value.version;
    value.low = wish.value.low;
  }
  return value;
}

}  // namespace

std::string Application::any_subject() {
  Dice& dice = world_.dice;
  if (!world_.books.records.empty() && dice.one_in(5)) return dice.among(world_.books.records).first;
  const char* collection = dice.one_in(3) ? "people" : "things";
  return fmt::format("{}/{}", collection, dice.below(1 + dice.below(12)));
}

std::vector<Receipt> Application::send(Request request) {
  // Nobody could say afterwards whether it was stored.
  if (unanswered_ || (world_.box.is_dying && world_.is_in_doubt())) return {};
  const bool has_key = world_.box.is_dying || world_.dice.one_in(4);
  const Sent sent{std::move(request), has_key ? std::to_string(new_version()) : "", world_.calendar.truth()};
  const Refusal foreseen = foresee(sent.request);
  std::vector<Receipt> receipts;
  try {
    receipts = call(sent);
  } catch (const Problem& problem) {
    world_.journal.note("{}: {}", describe(sent.request), problem.what());
    judge_refusal(sent.request, problem, foreseen);
    if (world_.box.is_dying && problem.is(code::storage_error)) unanswered_ = sent;
    return {};
  }
  world_.journal.note("{}: seq {}", describe(sent.request), number(receipts.front().seq));
  world_.claim(foreseen.code == "none", world_.books.stake_in(foreseen.subject),
               "a write was stored in spite of {}, for {}", foreseen.code, foreseen.subject);
  enter(sent, receipts);
  if (has_key && !world_.box.is_dying && !world_.is_in_doubt() && world_.dice.one_in(3)) {
    const auto again = call(sent);
    world_.journal.demand(std::ranges::equal(again, receipts, {}, &Receipt::event_id, &Receipt::event_id),
                          "a repeated request got other receipts");
  }
  world_.read_outbox();
  return receipts;
}

void Application::ask_again() {
  const auto sent = std::exchange(unanswered_, std::nullopt);
  if (!sent) return;
  if (!world_.box.database()->integer("SELECT 1 FROM idempotency_keys WHERE key = ?", sent->idempotency_key)) return;
  world_.journal.note("the unanswered request was stored");
  enter(*sent, call(*sent));
}

std::vector<Receipt> Application::call(const Sent& sent) {
  std::list<JsonText> data;
  WriteRequest request{.is_transaction = sent.request.wishes.size() > 1,
                       .idempotency_lifetime = 1000 * 365 * 24h,
                       .notifies = !sent.request.is_silent};
  if (!sent.idempotency_key.empty()) request.idempotency = {sent.idempotency_key, "the same"};
  for (const Wish& wish : sent.request.wishes) {
    request.ops.push_back(op_for(wish, data.emplace_back(JsonText::trusted(data_of(wish))).view()));
  }
  return write(world_.box.store->writer(), request);
}

Application::Refusal Application::foresee(const Request& request) const {
  const Books& books = world_.books;
  auto records = books.records;
  std::set<std::string> changed;
  for (const Wish& wish : request.wishes) {
    if (wish.verb == Verb::emit || wish.verb == Verb::cancel || is_numbered(wish)) continue;
    const bool exists = records.contains(wish.subject);
    const bool is_changed = !changed.insert(wish.subject).second;
    if (wish.at_version && (is_changed || !exists || wish.at_version != books.version_of(wish.subject))) {
      return {"version_conflict", wish.subject};
    }
    if (!exists && wish.verb != Verb::put && !wish.erases) return {"not_found", wish.subject};
    if (wish.verb == Verb::remove) {
      records.erase(wish.subject);
      continue;
    }
    const Value value = value_after(wish, records);
    if (value.count < 0) return {"out_of_range", wish.subject};
    const Rules& rules = books.rules_for(wish.subject);
    for (const auto& [subject, other] : records) {
      const bool shares = value.email && other.value.email == value.email && subject != wish.subject;
      if (shares && rules.is_unique && &books.rules_for(subject) == &rules) return {"not_unique", subject};
    }
    records[wish.subject].value = value;
  }
  return {};
}

void Application::judge_refusal(const Request& request, const Problem& problem, const Refusal& foreseen) {
  const Box& box = world_.box;
  if (problem.code.name == foreseen.code || world_.is_in_doubt() || box.is_dying) return;
  const bool is_kept_out = box.store->disk().below_floor() && !std::ranges::all_of(request.wishes, frees_space);
  world_.journal.demand(problem.is(code::disk_full) && (box.is_full() || is_kept_out), "{} was refused: {}",
                        describe(request), problem.what());
}

void Application::enter(const Sent& sent, const std::vector<Receipt>& receipts) {
  for (std::size_t index = 0; index < receipts.size() && !world_.journal.has_fault(); ++index) {
    enter(sent.request.wishes.at(index), receipts[index], {sent.at, world_.calendar.mark()}, sent.request.is_silent);
  }
}

void Application::enter(const Wish& wish, const Receipt& receipt, Between time, bool is_silent) {
  if (receipt.scheduling) return enter_scheduling(wish, receipt, time);
  Books& books = world_.books;
  const std::string subject = receipt.key ? receipt.key->subject() : wish.subject;
  Written event =
      world_.begin_event(receipt.seq, receipt.event_id.value(), subject, time, fmt::format("write {}", new_version()));
  event.is_silent = is_silent;
  if (is_numbered(wish)) check_number(receipt.key.value());
  if (wish.erases) {
    world_.memory.erased.insert(subject);
    books.erase(receipt.seq, std::move(event));
  } else if (wish.verb == Verb::remove) {
    books.remove(receipt.seq, std::move(event));
  } else if (wish.verb == Verb::emit) {
    event.data = data_of(wish);
    event.mark = wish.value.mark();
    books.events[receipt.seq] = std::move(event);
  } else {
    const Value value = value_after(wish, books.records);
    world_.journal.demand(wish.verb != Verb::increment || receipt.value.value().view().integer() == value.count,
                          "the counter of {} is not {}", subject, value.count);
    books.put(receipt.seq, std::move(event), value);
  }
}

void Application::enter_scheduling(const Wish& wish, const Receipt& receipt, Between time) {
  Books& books = world_.books;
  if (wish.timing) {
    books.timers[wish.key] = {wish.value.version,
                              wish.subject,
                              wish.timing->at,
                              wish.timing->delay,
                              time,
                              books.known.highest_seq,
                              wish.timing->at && *wish.timing->at <= world_.box.store->clock().wall()};
    return;
  }
  const bool was_there = books.timers.erase(wish.key) > 0;
  world_.claim(receipt.scheduling.value().cancelled == was_there, Stake::anything(books.known.highest_seq),
               "withdrawing {} gave the wrong answer", wish.key);
}

void Application::check_number(const RecordKey& key) {
  Books& books = world_.books;
  const std::int64_t given = parse_integer(key.id).value();
  const std::int64_t last = std::exchange(books.known.highest_number, given);
  const Stake stake = books.stake_in(fmt::format("{}/{:010}", key.collection, last));
  world_.claim(given > last, stake, "the sequence gave {} after {}", given, last);
  if (!std::exchange(books.may_skip_numbers, false) && !world_.is_in_doubt()) {
    world_.journal.demand(given == last + 1, "the sequence skipped from {} to {}", last, given);
  }
  world_.memory.numbers.insert(given);
}

}  // namespace outboxd::test
