#include "writes/writes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "json/writer.hpp"
#include "store/tables/damage.hpp"
#include "store/tables/idempotency_keys.hpp"
#include "writes/ops.hpp"

namespace outboxd {
namespace {

std::optional<std::vector<Receipt>> recall(Transaction& transaction, const Idempotency& idempotency,
                                           Duration lifetime) {
  const auto reply = find_reply(transaction, idempotency.key, transaction.time().cutoff(lifetime));
  if (!reply) return std::nullopt;
  if (reply->receipts.empty()) {
    throw Problem(
        code::data_damaged,
        fmt::format("The reply kept for the Idempotency-Key {} is damaged on the disk", quote(idempotency.shown())),
        "The first request with this key was stored. Read its records.");
  }
  if (reply->fingerprint != idempotency.fingerprint) {
    throw Problem(
        code::idempotency_key_reused,
        fmt::format("The Idempotency-Key {} was used with another method, path or body", quote(idempotency.shown())),
        "Use a new key for each different request.");
  }
  std::vector<Receipt> receipts;
  for (const JsonView saved : JsonView::trusted(reply->receipts).elements()) {
    Receipt& receipt = receipts.emplace_back();
    if (const auto subject = saved.find("subject")) receipt.key = RecordKey::of_subject(subject->string());
    if (const auto event_id = saved.find("event_id")) receipt.event_id = event_id->string();
    receipt.seq = Seq{saved["seq"].integer().value()};
    receipt.created = saved["created"].is_true();
    if (const auto value = saved.find("value")) receipt.value = JsonText(*value);
    if (const auto key = saved.find("key")) {
      receipt.scheduling = {key->string(), parse_time(saved["deliver_at"].string()), saved["cancelled"].is_true()};
    }
  }
  return receipts;
}

void remember(Transaction& transaction, const Idempotency& idempotency, const std::vector<Receipt>& receipts) {
  JsonWriter out;
  out.begin_array();
  for (const Receipt& receipt : receipts) {
    out.begin_object().field("seq", receipt.seq);
    if (receipt.created) out.field("created", true);
    if (receipt.key) out.field("subject", receipt.key->subject());
    if (receipt.event_id) out.field("event_id", receipt.event_id);
    if (receipt.value) out.field("value", receipt.value);
    if (const auto& scheduling = receipt.scheduling) {
      out.field("key", scheduling->key).field("deliver_at", scheduling->deliver_at);
      out.field("cancelled", scheduling->cancelled);
    }
    out.end_object();
  }
  keep_reply(transaction.database(),
             {idempotency.key, idempotency.fingerprint, transaction.now(), out.end_array().take()});
}

void count_writes(Transaction& transaction, const std::vector<Receipt>& receipts) {
  transaction.count_writes(
      std::ranges::count_if(receipts, [](const Receipt& each) { return each.event_id.has_value(); }));
}

std::vector<Receipt> apply_all(Transaction& transaction, const WriteRequest& request, const Forecast& forecast) {
  if (request.idempotency) {
    if (auto first = recall(transaction, *request.idempotency, request.idempotency_lifetime)) return std::move(*first);
  }
  std::vector<Receipt> receipts = apply_ops(transaction, request, forecast);
  if (request.idempotency) remember(transaction, *request.idempotency, receipts);
  count_writes(transaction, receipts);
  return receipts;
}

/// A delete's event holds the record, so its space comes back once that has been delivered.
bool only_frees_space(const WriteRequest& request) {
  const auto frees = [](const Op& op) { return op.verb == Op::Verb::remove || op.verb == Op::Verb::cancel; };
  return !request.ops.empty() && std::ranges::all_of(request.ops, frees);
}

/// Throws unless the caller may do each op.
WriteRules rules_for(const WriteRequest& request) {
  std::size_t weight = 0;
  for (std::size_t index = 0; index < request.ops.size(); ++index) {
    weight += 1 + request.ops[index].data.text().size() / 2048;
    try {
      demand_right(request.ops[index], *request.rights);
    } catch (const Problem& problem) {
      throw request.is_transaction ? in_op(problem, index) : problem;
    }
  }
  return {.adds_data = !only_frees_space(request), .checks_first = true, .weight = weight};
}

}  // namespace

std::vector<Receipt> write(Writer& writer, const WriteRequest& request) {
  WriteRules rules = rules_for(request);
  Forecast forecast;
  // A savepoint copies every page that is changed under it, so it is made only where it may be needed.
  rules.may_fail_late = [&](Database& database) { return (forecast = Forecast(database, request)).may_fail_late(); };
  std::vector<Receipt> receipts;
  writer.write([&](Transaction& transaction) { receipts = apply_all(transaction, request, forecast); },
               std::move(rules));
  for (Receipt& receipt : receipts) {
    if (receipt.value && !request.rights->allows(Right::read, receipt.key.value().collection)) receipt.value.reset();
  }
  return receipts;
}

std::vector<Receipt> write_some(Writer& writer, const WriteRequest& request, std::size_t ops_least,
                                std::size_t bytes_max) {
  const auto goes_on = [&](std::size_t ops, std::size_t bytes) {
    return bytes < bytes_max && (ops % ops_least != 0 || writer.jobs_waiting() == 0);
  };
  std::vector<Receipt> receipts;
  writer.write(
      [&](Transaction& transaction) {
        receipts = apply_some_ops(transaction, request, goes_on);
        count_writes(transaction, receipts);
      },
      rules_for(request));
  return receipts;
}

}  // namespace outboxd
