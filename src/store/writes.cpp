#include "store/writes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/json_writer.hpp"
#include "base/text.hpp"
#include "domain/every_index.hpp"
#include "domain/limits.hpp"
#include "store/checked_rows.hpp"
#include "store/damage.hpp"
#include "store/records.hpp"

namespace outboxd {
namespace {

/// Bounds how long one request keeps the writer: a small patch or delete can make it write a large record.
class Allowance {
 public:
  void spend(std::size_t bytes) {
    if ((spent_ += bytes) <= limits::transaction_written_bytes_max) return;
    throw Problem(code::transaction_too_large,
                  fmt::format("A transaction may write at most {} of records and events",
                              format_size(limits::transaction_written_bytes_max)),
                  "Each patch writes its whole record and an event that holds it. Join patches, or send fewer ops.");
  }

 private:
  std::size_t spent_ = 0;
};

// Puts and emits alone never run out of it, so they need no savepoint.
static_assert(2 * limits::transaction_bytes_max <= limits::transaction_written_bytes_max);

void check(const Op& op, const std::optional<Record>& stored) {
  const Seq version = stored ? stored->seq : Seq{};
  const auto among = [&](const std::vector<Seq>& versions) { return std::ranges::count(versions, version) > 0; };
  const Precondition& expected = op.expected;
  if ((expected.at_one_of && !among(*expected.at_one_of)) || among(expected.at_none_of) ||
      (expected.must_exist && !stored)) {
    throw Problem(
        code::version_conflict,
        stored ? fmt::format("{} exists at seq {}, which the precondition rules out", op.key.subject(), number(version))
               : fmt::format("{} does not exist, but the precondition needs it to", op.key.subject()),
        "Read the record again and reapply your change.");
  }
  if (!stored && op.verb != Op::Verb::put) throw Problem(code::not_found, "There is no record " + op.key.subject());
}

bool can_be_refused(const Op& op) {
  const Precondition& expected = op.expected;
  return op.verb == Op::Verb::patch || op.verb == Op::Verb::remove || expected.at_one_of || expected.must_exist ||
         !expected.at_none_of.empty();
}

Receipt apply(Transaction& transaction, const Op& op, const WriteRequest& request, Allowance& allowance) {
  const std::string_view traceparent = request.traceparent;
  if (op.verb == Op::Verb::emit) {
    allowance.spend(op.data.text().size());
    const Event event = transaction.append({op.type, op.subject, false, op.data}, traceparent);
    return {std::nullopt, event.seq, std::string(event.id()), true};
  }
  const auto stored = find_record_to_replace(transaction.database(), op.key);
  check(op, stored);
  const bool is_sound = stored && !is_damaged(*stored);

  if (op.verb == Op::Verb::remove) {
    allowance.spend(stored->data.text().size());
    const JsonView last = is_sound ? stored->data.view() : JsonView::trusted("{}");
    const Event event = transaction.append(Fact::of_record(op.key, "deleted", last), traceparent);
    delete_record(transaction, op.key.collection, *stored);
    return {op.key, event.seq, std::string(event.id())};
  }

  JsonText patched;
  JsonView data = op.data;
  if (op.verb == Op::Verb::patch) {
    if (!is_sound) throw damaged_record_problem(op.key);
    patched = merge_patch(stored->data.view(), op.data);
    data = patched.view();
    check_record_data(data);
  }
  // The record counts even if it is unchanged, since finding that out was as much work.
  allowance.spend(data.text().size());
  if (stored && stored->data.text() == data.text()) return {op.key, stored->seq};

  allowance.spend(data.text().size());
  const Event event = transaction.append(Fact::of_record(op.key, stored ? "updated" : "created", data), traceparent,
                                         request.notifies ? std::nullopt : std::optional(every_index));
  const WallTime now = transaction.wall();
  save_record(transaction, op.key.collection,
              {op.key.id, event.seq, is_sound ? stored->created_at : now, now, JsonText(data)}, stored);
  return {op.key, event.seq, std::string(event.id()), !stored};
}

std::optional<std::vector<Receipt>> recall(Transaction& transaction, const Idempotency& idempotency,
                                           Duration lifetime) {
  Rows rows = transaction.database().query(
      "SELECT fingerprint, receipts, checksum FROM idempotency_keys WHERE key = ? AND at >= ?", idempotency.key,
      transaction.now() - lifetime);
  if (!rows.next()) return std::nullopt;
  if (!rows.is_null(2) && rows.integer(2) != checksum_of({}, {idempotency.key, rows.text(0), rows.text(1)})) {
    throw Problem(
        code::data_damaged,
        fmt::format("The reply kept for the Idempotency-Key {} is damaged on the disk", quote(idempotency.key)),
        "The first request with this key was stored. Read its records.");
  }
  if (rows.text(0) != idempotency.fingerprint) {
    throw Problem(
        code::idempotency_key_reused,
        fmt::format("The Idempotency-Key {} was used with another method, path or body", quote(idempotency.key)),
        "Use a new key for each different request.");
  }
  std::vector<Receipt> receipts;
  for (const JsonView saved : JsonView::trusted(rows.text(1)).elements()) {
    Receipt& receipt = receipts.emplace_back();
    if (const auto subject = saved.find("subject")) receipt.key = RecordKey::of_subject(subject->string());
    if (const auto event_id = saved.find("event_id")) receipt.event_id = event_id->string();
    receipt.seq = Seq{saved["seq"].integer().value()};
    receipt.created = saved["created"].is_true();
  }
  return receipts;
}

void remember(Transaction& transaction, const Idempotency& idempotency, const std::vector<Receipt>& receipts) {
  JsonWriter out;
  out.begin_array();
  for (const Receipt& receipt : receipts) {
    out.begin_object().field("seq", receipt.seq).field("created", receipt.created);
    if (receipt.key) out.field("subject", receipt.key->subject());
    if (receipt.event_id) out.field("event_id", receipt.event_id);
    out.end_object();
  }
  const std::string text = out.end_array().take();
  transaction.database().run("INSERT OR REPLACE INTO idempotency_keys VALUES (?, ?, ?, ?, ?)", idempotency.key,
                             Blob{idempotency.fingerprint}, transaction.now(), text,
                             checksum_of({}, {idempotency.key, idempotency.fingerprint, text}));
}

std::vector<Receipt> apply_all(Transaction& transaction, const WriteRequest& request) {
  if (request.idempotency) {
    if (auto first = recall(transaction, *request.idempotency, request.idempotency_lifetime)) return std::move(*first);
  }
  std::vector<Receipt> receipts;
  receipts.reserve(request.ops.size());
  Allowance allowance;
  try {
    for (const Op& op : request.ops) receipts.push_back(apply(transaction, op, request, allowance));
  } catch (const Problem& problem) {
    if (!request.is_transaction || problem.code.status >= 500) throw;
    throw problem.within(fmt::format("ops[{}]", receipts.size()));
  }
  if (request.idempotency) remember(transaction, *request.idempotency, receipts);
  return receipts;
}

}  // namespace

std::vector<Receipt> write(Writer& writer, const WriteRequest& request) {
  std::vector<Receipt> receipts;
  std::size_t weight = 0;
  for (const Op& op : request.ops) weight += 1 + op.data.text().size() / 2048;
  // A savepoint copies every page that is changed under it.
  const bool checks_first = request.ops.size() == 1 || std::ranges::none_of(request.ops, can_be_refused);
  writer.write([&](Transaction& transaction) { receipts = apply_all(transaction, request); },
               {.adds_data = true, .checks_first = checks_first, .weight = weight, .yields = request.yields});
  return receipts;
}

bool has_keys_before(Database& database, Instant cutoff) {
  return database.integer("SELECT at < ? FROM idempotency_keys ORDER BY rowid LIMIT 1", cutoff) == 1;
}

void expire_keys(Transaction& transaction, Instant cutoff) {
  transaction.database().run(
      "DELETE FROM idempotency_keys WHERE at < ? AND rowid IN (SELECT rowid FROM idempotency_keys ORDER BY rowid LIMIT "
      "1000)",
      cutoff);
}

}  // namespace outboxd
