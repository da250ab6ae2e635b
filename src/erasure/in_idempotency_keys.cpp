#include <algorithm>

#include "erasure/places.hpp"
#include "json/writer.hpp"
#include "store/store.hpp"
#include "store/tables/idempotency_keys.hpp"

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
  std::string before;
  KeyedReply after;
};

/// Reads a bounded number of rows past `after_row`, and writes only if it finds something. True if more is left.
bool remove_some(Store& store, const ErasedSubjects& subjects, std::int64_t& after_row) {
  std::vector<Rewrite> changed;
  int read = 0;
  {
    const auto database = store.readers().for_worker();
    Rows rows = database->query("SELECT *, rowid FROM idempotency_keys WHERE rowid > ? ORDER BY rowid LIMIT ?",
                                after_row, replies_at_once);
    for (; rows.next(); ++read) {
      after_row = rows.integer(rows.columns() - 1);
      // A damaged reply may be anybody's, and is read as an empty one.
      KeyedReply reply = KeyedReply::read(rows, store.clock().now());
      if (auto after = without_values(reply.receipts, subjects)) reply.receipts = std::move(*after);
      if (reply.receipts != rows.text(3)) changed.push_back({after_row, rows.string(3), std::move(reply)});
    }
  }
  if (!changed.empty()) {
    store.writer().write([&](Transaction& transaction) {
      for (const Rewrite& reply : changed) {
        Database& database = transaction.database();
        if (database.integer("SELECT 1 FROM idempotency_keys WHERE rowid = ? AND key = ? AND receipts = ?", reply.row,
                             reply.after.key, reply.before)) {
          rewrite_reply(database, reply.row, reply.after);
        }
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
