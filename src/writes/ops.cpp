#include "writes/ops.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "base/text.hpp"
#include "collections/expiry/lifetimes.hpp"
#include "collections/index_entries.hpp"
#include "collections/sequence.hpp"
#include "model/limits.hpp"
#include "model/query/increment.hpp"
#include "schedule/scheduled.hpp"
#include "store/tables/records.hpp"
#include "writes/ownership.hpp"
#include "writes/record_change.hpp"

namespace outboxd {
namespace {

constexpr JsonView empty_record = JsonView::trusted("{}");
/// Records that have been due this long show that the background does not keep up.
constexpr Duration expiry_lag_max = 2s;

Problem writes_too_much() {
  return {code::transaction_too_large,
          fmt::format("A transaction may write at most {} of records, events and old values",
                      format_size(limits::transaction_written_bytes_max)),
          "Each op counts its whole record, an event that holds it, and the values that it replaces. Join patches, or "
          "send fewer ops."};
}

/// Bounds how long one request keeps the writer: a small op can make it read or write a large record.
class Allowance {
 public:
  void spend(std::size_t bytes) {
    if ((spent_ += bytes) > limits::transaction_written_bytes_max) throw writes_too_much();
  }

  std::size_t spent() const { return spent_; }

  void spend_on_schemas(std::int64_t work) {
    if ((schema_work_ += work) <= schema_work_max) return;
    throw Problem(code::transaction_too_large,
                  "Checking the transaction's records against their schemas takes too long", "Send fewer ops.");
  }

 private:
  /// About two seconds.
  static constexpr std::int64_t schema_work_max = 400'000'000;

  std::size_t spent_ = 0;
  std::int64_t schema_work_ = 0;
};

/// No more than the old record: what the event keeps of it, or else what was read of it in vain.
std::size_t old_value_bytes(const Record& stored, std::size_t new_bytes, const Fact& fact) {
  const std::size_t old_bytes = stored.data.text().size();
  return std::max(std::min(fact.change.size(), old_bytes), old_bytes - std::min(old_bytes, new_bytes));
}

/// The most that puts and emits spend on their own data: on the record, its event, and as a later put's old value.
std::size_t most_spent_on_data(const WriteRequest& request) {
  std::size_t bytes = 0;
  for (const Op& op : request.ops) bytes += 3 * op.data.text().size();
  return bytes;
}

/// Zero is the version of what does not exist.
bool holds(const Precondition& expected, Seq version) {
  const auto among = [&](const std::vector<Seq>& versions) { return std::ranges::count(versions, version) > 0; };
  return (!expected.at_one_of || among(*expected.at_one_of)) && !among(expected.at_none_of) &&
         (!expected.must_exist || version != Seq{});
}

bool is_empty(const Precondition& expected) {
  return !expected.at_one_of && !expected.must_exist && expected.at_none_of.empty();
}

void check(const Op& op, const RecordKey& key, const std::optional<Record>& stored) {
  const Seq version = stored ? stored->seq : Seq{};
  if (!holds(op.expected, version)) {
    throw Problem(
        code::version_conflict,
        stored ? fmt::format("{} exists at seq {}, which the precondition rules out", key.subject(), number(version))
               : fmt::format("{} does not exist, but the precondition needs it to", key.subject()),
        "Read the record again and reapply your change.");
  }
  const bool may_create = op.verb == Op::Verb::put || (op.increment && op.increment->creates);
  if (!stored && !may_create && !op.erases) throw Problem(code::not_found, "There is no record " + key.subject());
}

/// The ops of one request.
class Ops {
 public:
  Ops(Transaction& transaction, const WriteRequest& request)
      : transaction_(transaction),
        request_(request),
        rights_(*request.rights),
        catalog_(Catalog::of(transaction.database())) {}

  /// `found` is the op's record, if that has been read already.
  Receipt apply(const Op& op, const std::optional<Record>* found = nullptr) {
    if (op.verb == Op::Verb::emit) {
      if (op.subject && rights_.is_narrow()) demand_right_to_subject(*op.subject);
      return op.timing ? schedule(op, *op.timing) : emit(op);
    }
    if (op.verb == Op::Verb::cancel) return cancel(op);
    const CollectionRules& rules = catalog_->rules(op.key.collection);
    if (op.id == Op::Id::given || (op.id == Op::Id::suggested && !rules.settings.has_sequence))
      return found != nullptr ? change(op, op.key, *found, rules) : change(op, op.key, rules);

    const std::int64_t number = number_for(rules);
    Receipt receipt = change(op, {rules.name, sequence_id(number)}, rules);
    set_next_in_sequence(transaction_, rules.name, number + 1);
    return receipt;
  }

  std::size_t bytes_spent() const { return allowance_.spent(); }

  /// Removes more overdue records than were written, so that no rate of writes outruns expiry.
  void help_expiry() {
    for (const auto& [rules, each] : expiring_) {
      if (each.expiry) expire_records(transaction_, *rules, *each.expiry, 2 * each.written, expiry_lag_max);
    }
  }

 private:
  struct Expiring {
    /// Empty where damage has taken it.
    std::optional<StoredExpiry> expiry;
    std::int64_t written = 0;
  };

  /// An event under a record's subject stands in that record's order and history, and receivers take it to be about it.
  /// Whether the collection exists plays no part: that is not the token's to know, and may change.
  void demand_right_to_subject(const std::string& subject) {
    if (subject.find('/') == std::string::npos || written_.contains(subject)) return;
    const RecordKey key = RecordKey::of_subject(subject);
    if (!is_name(key.collection) || rights_.allows(Right::update, key.collection)) return;
    throw Problem(code::insufficient_scope,
                  fmt::format("The token {} may not write the record {}, so it may not emit under that subject",
                              quote(rights_.owner()), quote(subject)),
                  fmt::format("Use a token made with --allow {}:update, or a subject with no slash.", key.collection));
  }

  /// A write that changes nothing takes no seq. So a condition on any record that is written from then on would test a
  /// guess at the content of one that may not be read, in a transaction that leaves no trace.
  void demand_right_to_condition(const Op& op, const RecordKey& key) const {
    if (op.expected.at_one_of && unreadable_ && written_.contains(key.subject()))
      rights_.demand(Right::read, *unreadable_);
  }

  RecordChange change_of(const RecordKey& key, const std::optional<Record>& stored, const CollectionRules& rules) {
    return {transaction_, rules, key, stored, request_.notifies, request_.traceparent};
  }

  Receipt emit(const Op& op) {
    allowance_.spend(op.data.text().size());
    const Event event = transaction_.append({op.type, op.subject, false, op.data}, request_.traceparent);
    return {std::nullopt, event.seq, std::string(event.id()), true};
  }

  Receipt schedule(const Op& op, const Timing& timing) {
    allowance_.spend(op.data.text().size());
    demand_right_to_withdraw(op.scheduled_key);
    check_scheduled(op);
    const WallTime deliver_at =
        schedule_event(transaction_, {.key = op.scheduled_key,
                                      .deliver_at = timing.at.value_or(transaction_.wall() + timing.delay),
                                      .created_at = transaction_.wall(),
                                      .type = op.type,
                                      .subject = op.subject,
                                      .traceparent = request_.traceparent,
                                      .data = JsonText(op.data),
                                      .is_delay = !timing.at,
                                      .rule = timing.rule ? *timing.rule : ScheduleRule()});
    return {.scheduling = Scheduling{op.scheduled_key, deliver_at}};
  }

  /// An event that has gone out already is no reason to refuse the rest of a transaction.
  Receipt cancel(const Op& op) {
    const std::string& key = op.scheduled_key;
    demand_right_to_withdraw(key);
    check_scheduled(op);
    return {.scheduling = Scheduling{.key = key, .cancelled = cancel_scheduled(transaction_, key)}};
  }

  void check_scheduled(const Op& op) {
    if (is_empty(op.expected)) return;
    const auto stored = find_scheduled(transaction_.database(), op.scheduled_key);
    if (holds(op.expected, stored ? stored->version() : Seq{})) return;
    throw Problem(code::version_conflict,
                  fmt::format("The precondition rules out what is now scheduled as {}", quote(op.scheduled_key)),
                  "It may have come due, or been replaced. Read it again.");
  }

  void demand_right_to_withdraw(const std::string& key) {
    if (is_from_file(transaction_.database(), key)) {
      throw Problem(code::managed_by_file,
                    fmt::format("The scheduled event {} is set in the configuration file", quote(key)),
                    "Change it there.");
    }
    if (!rights_.is_narrow()) return;
    const auto type = type_of_scheduled(transaction_.database(), key);
    if (!type || rights_.allows(Right::emit, *type)) return;
    throw Problem(code::insufficient_scope,
                  fmt::format("This token may not emit the event that is scheduled as {}", quote(key)));
  }

  std::int64_t number_for(const CollectionRules& rules) {
    if (!rules.settings.has_sequence) {
      Problem problem(code::invalid_field, "id is required",
                      R"(Only a collection with "ids":"sequence" makes one up.)");
      problem.field = "id";
      throw Problem(problem);
    }
    const std::int64_t number = first_free_in_sequence(transaction_.database(), rules.name);
    if (number <= limits::sequence_max) return number;
    throw Problem(code::out_of_range, fmt::format("The sequence of {} has passed {}", rules.name, limits::sequence_max),
                  "Set its next id, or use another collection.");
  }

  /// Numbered records that are put in order take the sequence along, so it need not pass over them all later.
  void pass_over_if_next(const RecordKey& key) {
    const std::int64_t next = next_in_sequence(transaction_.database(), key.collection);
    if (key.id == sequence_id(next)) set_next_in_sequence(transaction_, key.collection, next + 1);
  }

  Receipt change(const Op& op, const RecordKey& key, const CollectionRules& rules) {
    auto stored = find_record_to_replace(transaction_.database(), key);
    // This throws if a damaged index hides the record, which an erasure would otherwise leave where it is.
    if (!stored && op.verb != Op::Verb::put) stored = find_record(transaction_.database(), key);
    return change(op, key, stored, rules);
  }

  Receipt change(const Op& op, const RecordKey& key, const std::optional<Record>& stored,
                 const CollectionRules& rules) {
    if (rights_.is_narrow()) {
      demand_right_to_condition(op, key);
      written_.insert(key.subject());
      if (!rights_.allows(Right::read, key.collection)) unreadable_ = key.collection;
    }
    std::optional<JsonText> judged = op.judge ? op.judge(stored) : std::nullopt;
    if (op.judge && !judged) {
      allowance_.spend(stored ? stored->data.text().size() : 0);
      return {};
    }
    refuse_if_followed(rules);
    if (!op.erases) refuse_if_peer_owns(transaction_.database(), key, stored);
    check(op, key, stored);
    if (op.erases) return erase(key, stored, rules);
    if (op.verb == Op::Verb::remove) return remove(key, stored, rules);
    rights_.demand(stored ? Right::update : Right::create, key.collection);
    // Only a copy may come with a longer one.
    if (!stored && key.id.size() > limits::id_bytes_max) check_record_id(key.id);
    if (op.verb == Op::Verb::put) {
      Receipt receipt = save(key, judged ? std::move(*judged) : JsonText(op.data), stored, rules);
      // A long job has seen to the sequence before its first op.
      if (receipt.created && rules.settings.has_sequence && op.id == Op::Id::given && !op.judge) pass_over_if_next(key);
      return receipt;
    }

    if (stored && is_damaged(*stored)) throw damaged_record_problem(key);
    const JsonView before = stored ? stored->data.view() : empty_record;
    if (op.verb == Op::Verb::patch) return save(key, merge_patch(before, op.data), stored, rules);
    auto [data, value] = op.increment->applied_to(before, rights_.allows(Right::read, key.collection));
    Receipt receipt = save(key, std::move(data), stored, rules);
    receipt.value = std::move(value);
    return receipt;
  }

  Receipt remove(const RecordKey& key, const std::optional<Record>& stored, const CollectionRules& rules) {
    allowance_.spend(stored.value().data.text().size());
    const Event event = change_of(key, stored, rules).remove();
    return {key, event.seq, std::string(event.id())};
  }

  Receipt erase(const RecordKey& key, const std::optional<Record>& stored, const CollectionRules& rules) {
    const Event event = change_of(key, stored, rules).erase();
    hold_erasure(transaction_.database(), key, stored, event.seq);
    return {key, event.seq, std::string(event.id())};
  }

  Receipt save(const RecordKey& key, JsonText data, const std::optional<Record>& stored, const CollectionRules& rules) {
    const std::size_t bytes = data.text().size();
    check_record_data(data.view());
    // The record counts even if it is unchanged, since finding that out was as much work.
    allowance_.spend(bytes);
    if (stored && stored->data == data && !stored->origin) {
      note_written(rules, key, std::nullopt);
      return {key, stored->seq};
    }
    allowance_.spend(bytes);
    allowance_.spend_on_schemas(rules.check_schema(data.view()));

    const bool is_sound = stored && !is_damaged(*stored);
    Record record{
        key.id, {}, is_sound ? stored->created_at : transaction_.wall(), transaction_.wall(), std::move(data)};
    const RecordView after = RecordView::of(record);
    const RecordView earlier = is_sound ? RecordView::of(*stored) : after;
    const RecordView* before = is_sound ? &earlier : nullptr;
    check_unique(transaction_.database(), rules, before, after, rights_.allows(Right::read, key.collection));

    const RecordChange change = change_of(key, stored, rules);
    const Fact fact = change.fact_of(record);
    if (is_sound) allowance_.spend(old_value_bytes(*stored, bytes, fact));
    const Event event = change.put(fact, record);
    // Indexes have no rowids, so the last is still the record's.
    note_written(rules, key, stored ? std::nullopt : std::optional(transaction_.database().last_rowid()));
    return {key, event.seq, std::string(event.id()), !stored};
  }

  void note_written(const CollectionRules& rules, const RecordKey& key, std::optional<std::int64_t> new_row) {
    if (!rules.settings.expire_after) return;
    Expiring& expiring = expiring_[&rules];
    if (expiring.written++ == 0) expiring.expiry = find_expiry(transaction_.database(), rules.name);
    if (expiring.expiry) begin_lifetime(transaction_, rules, *expiring.expiry, key.id, new_row);
  }

  Transaction& transaction_;
  const WriteRequest& request_;
  const Rights& rights_;
  std::shared_ptr<const Catalog> catalog_;
  Allowance allowance_;
  /// The subjects of the records that a narrow token's request has written so far.
  std::set<std::string> written_;
  /// A collection of one of those that the token may not read.
  std::optional<std::string> unreadable_;
  /// The collections that expire, and were written to.
  std::map<const CollectionRules*, Expiring> expiring_;
};

bool is_unconditional_put(const Op& op, const CollectionRules& rules) {
  return op.verb == Op::Verb::put && op.id == Op::Id::given && is_empty(op.expected) && !rules.flaw &&
         !rules.settings.schema && !rules.has_unique() && rules.followed_by.empty() &&
         op.key.id.find(owner_mark) == std::string::npos;
}

}  // namespace

void demand_right(const Op& op, const Rights& rights) {
  if (op.timing && op.timing->rule && op.timing->rule->report)
    rights.demand(Right::read, op.timing->rule->collection());
  if (op.verb == Op::Verb::emit) return rights.demand(Right::emit, op.type);
  // That depends on what is scheduled.
  if (op.verb == Op::Verb::cancel) return;
  const std::string& collection = op.key.collection;
  if (op.verb == Op::Verb::remove) return rights.demand(Right::remove, collection);
  // Whether a put creates or updates is found out later.
  const bool may_update = op.id == Op::Id::given && rights.allows(Right::update, collection);
  rights.demand(op.verb != Op::Verb::put || may_update ? Right::update : Right::create, collection);
}

Forecast::Forecast(Database& database, const WriteRequest& request) {
  if (request.ops.size() <= 1) return;
  const std::size_t on_data = most_spent_on_data(request);
  if (request.ops.size() * limits::record_bytes_max + on_data > limits::transaction_written_bytes_max) {
    read_records(database, request);
  }
  const auto catalog = Catalog::of(database);
  may_fail_late_ = bytes_at_stake_ + on_data > limits::transaction_written_bytes_max || request.rights->is_narrow() ||
                   !std::ranges::all_of(request.ops, [&](const Op& op) {
                     if (op.verb != Op::Verb::emit && op.verb != Op::Verb::cancel) {
                       return is_unconditional_put(op, catalog->rules(op.key.collection));
                     }
                     return !(op.timing && op.timing->rule) &&
                            (op.scheduled_key.empty() || !is_from_file(database, op.scheduled_key));
                   });
}

void Forecast::read_records(Database& database, const WriteRequest& request) {
  constexpr std::size_t kept_bytes_max = 4 * mib;
  found_.resize(request.ops.size());
  std::unordered_set<std::string> subjects(2 * request.ops.size());
  // A sequence may make the record that a later op names.
  bool is_certain = true;
  for (std::size_t at = 0; at < request.ops.size() && bytes_at_stake_ <= limits::transaction_written_bytes_max; ++at) {
    const Op& op = request.ops[at];
    is_certain = is_certain && op.id == Op::Id::given;
    if (op.key.id.empty() || op.id != Op::Id::given || !subjects.insert(op.key.subject()).second) continue;
    auto record = find_record_to_replace(database, op.key);
    if (record) bytes_at_stake_ += record->data.text().size();
    if (is_certain && bytes_at_stake_ <= kept_bytes_max) found_[at] = {true, std::move(record)};
  }
}

std::vector<Receipt> apply_ops(Transaction& transaction, const WriteRequest& request, const Forecast& forecast) {
  if (forecast.bytes_at_stake() > limits::transaction_written_bytes_max) throw writes_too_much();
  std::vector<Receipt> receipts;
  receipts.reserve(request.ops.size());
  Ops ops(transaction, request);
  try {
    for (const Op& op : request.ops) receipts.push_back(ops.apply(op, forecast.found_by(receipts.size())));
  } catch (const Problem& problem) {
    if (!request.is_transaction || problem.code.status >= 500) throw;
    throw in_op(problem, receipts.size());
  }
  ops.help_expiry();
  return receipts;
}

std::vector<Receipt> apply_some_ops(Transaction& transaction, const WriteRequest& request,
                                    const std::function<bool(std::size_t ops, std::size_t bytes)>& goes_on) {
  std::vector<Receipt> receipts;
  receipts.reserve(request.ops.size());
  Ops ops(transaction, request);
  try {
    for (const Op& op : request.ops) {
      receipts.push_back(ops.apply(op));
      if (!goes_on(receipts.size(), ops.bytes_spent())) break;
    }
  } catch (const Problem& problem) {
    // Broken storage may have cut an op in half, and fails the whole commit.
    if (receipts.empty() || problem.is(code::disk_full) || problem.is(code::storage_error)) throw;
  }
  ops.help_expiry();
  return receipts;
}

Problem in_op(const Problem& problem, std::size_t index) {
  Problem located = problem.within(fmt::format("ops[{}]", index));
  located.op = index;
  return located;
}

}  // namespace outboxd
