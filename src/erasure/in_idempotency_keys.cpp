#include <algorithm>

#include "erasure/places.hpp"
#include "json/writer.hpp"
#include "store/checksums/rows.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

constexpr int replies_at_once = 1000;

/// The receipts without the erased values, if they hold any.
std::optional<std::string> without_values(std::string_view receipts, const ErasedSubjects& subjects) {
  if (receipts.find(R"(,"value":)") == std::string_view::npos) return std::nullopt;
  JsonWriter out;
  out.begin_array();
  for (const JsonView receipt : JsonView::trusted(receipts).elements()) {
    const auto found = subjects.find(receipt["subject"].string());
    const bool is_erased = found != subjects.end() && receipt["seq"].integer().value_or(0) < number(found->second);
    out.value(is_erased ? merge_patch(receipt, JsonView::trusted(R"({"value":null})")) : JsonText(receipt));
  }
  std::string text = out.end_array().take();
  return text == receipts ? std::nullopt : std::optional(std::move(text));
}

struct Rewrite {
  std::int64_t row;
  std::string key;
  std::string before;
  std::string after;
  std::int64_t checksum;
};

/// Reads a bounded number of rows past `after_row`, and writes only if it finds something. True if more is left.
bool remove_some(Store& store, const ErasedSubjects& subjects, std::int64_t& after_row) {
  std::vector<Rewrite> changed;
  int read = 0;
  {
    const auto database = store.readers().for_worker();
    Rows rows = database->query(
        "SELECT rowid, key, fingerprint, receipts, checksum FROM idempotency_keys WHERE rowid > ? ORDER BY 1 LIMIT ?",
        after_row, replies_at_once);
    for (; rows.next(); ++read) {
      after_row = rows.integer(0);
      const auto sum_with = [&](std::string_view text) { return checksum_of({}, {rows.text(1), rows.text(2), text}); };
      if (rows.integer(4) != sum_with(rows.text(3))) {
        // A damaged reply is never shown, and may be anybody's. It stays damaged.
        changed.push_back({after_row, rows.string(1), rows.string(3), "", ~sum_with("")});
      } else if (const auto after = without_values(rows.text(3), subjects)) {
        changed.push_back({after_row, rows.string(1), rows.string(3), *after, sum_with(*after)});
      }
    }
  }
  if (!changed.empty()) {
    store.writer().write([&](Transaction& transaction) {
      for (const Rewrite& reply : changed) {
        transaction.database().run(
            "UPDATE idempotency_keys SET receipts = ?, checksum = ? WHERE rowid = ? AND key = ? AND receipts = ?",
            reply.after, reply.checksum, reply.row, reply.key, reply.before);
      }
    });
  }
  return read == replies_at_once;
}

class IdempotencyKeys final : public Erasable {
 public:
  explicit IdempotencyKeys(Store& store) : store_(store) {}

  void withdraw(const Erasure& erasure) const override {
    for (std::int64_t after_row = 0; remove_some(store_, erasure.subjects, after_row);) erasure.check_stopping();
  }

 private:
  Store& store_;
};

}  // namespace

std::unique_ptr<Erasable> erasable_idempotency_keys(Store& store) { return std::make_unique<IdempotencyKeys>(store); }

}  // namespace outboxd
