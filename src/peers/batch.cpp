#include "peers/batch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "erasure/eraser.hpp"
#include "peers/holdings.hpp"
#include "store/box_marks.hpp"
#include "store/store.hpp"
#include "store/tables/erased.hpp"
#include "store/tables/records.hpp"
#include "writes/copies.hpp"
#include "writes/ownership.hpp"

namespace outboxd {
namespace {

constexpr std::size_t path_boxes_max = 10'000;
/// So that the answer to a batch of nothing but refusals is not too long.
constexpr std::size_t refusal_bytes_max = 256;
/// Their events hold what the records were, so a short batch can write far more than it brings.
constexpr std::size_t replaced_bytes_of_a_commit = 8 * mib;

struct Batch {
  up::BatchOrder order;
  up::Paths paths;
  std::vector<Document> documents;
};

Batch read_batch(const Visit& visit) {
  Fields fields(visit.body);
  const auto read_number = [&](const char* name) { return fields.integer(name, 0, number(seq_max)).value_or(0); };
  Batch batch{.order = {read_number("number"), read_number("floor")}};
  Fields paths = fields.nested("paths");
  for (const auto& [name, boxes] : visit.body["paths"].members()) {
    const std::string collection = name.string();
    check_collection(collection);
    visit.rights.demand(Right::mirror, collection);
    const auto& path = batch.paths[collection] = paths.strings(collection).value_or(std::vector<std::string>());
    if (path.size() > path_boxes_max || !std::ranges::all_of(path, is_name)) {
      throw paths.invalid(collection, fmt::format("must list the marks of at most {} boxes", path_boxes_max));
    }
  }
  const auto rows = fields.any("records").value_or(JsonView::trusted("[]")).elements();
  if (rows.size() > up::batch_records_max) {
    throw fields.invalid("records", fmt::format("must be at most {}", up::batch_records_max));
  }
  const Seq overrules{read_number("overrules")};
  batch.documents.reserve(rows.size());
  for (const JsonView row : rows) {
    Document& document = batch.documents.emplace_back(up::read_document(row));
    if (!batch.paths.contains(document.key.collection)) throw fields.invalid("paths", "must name each collection");
    document.overrules = overrules;
  }
  return batch;
}

void refuse_collections(const Store& store, Database& database, const Batch& batch) {
  const auto catalog = Catalog::of(database);
  for (const auto& [collection, path] : batch.paths) {
    refuse_if_followed(catalog->rules(collection));
    if (std::ranges::count(path, box_mark(store)) == 0) continue;
    throw Problem(code::peer_refused,
                  fmt::format("That would be a loop: the peer has {} from its head office, or is that box", collection),
                  "A box that was made from the other's backup needs a name of its own.");
  }
}

Problem overtaken() { return {code::batch_overtaken, "A later batch has come first", "Send the records again."}; }

/// Throws unless the batch is still awaited, and shuts out those that no longer are.
void take_turn(Database& database, const std::string& peer, const Batch& batch) {
  for (const auto& [collection, path] : batch.paths) {
    const auto floor =
        database.integer("SELECT batch FROM peer_collections WHERE collection = ? AND peer = ?", collection, peer);
    if (batch.order.number < floor.value_or(0)) throw overtaken();
    database.run(
        "INSERT INTO peer_collections VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET batch = max(batch, ?3), via = "
        "?4",
        collection, peer, batch.order.floor, join({path.begin(), path.end()}, " "));
  }
}

/// Makes one peer's copies agree with its documents.
class Copies {
 public:
  Copies(Transaction& transaction, const std::string& lineage, const std::string& peer)
      : database_(transaction.database()),
        lineage_(lineage),
        peer_(peer),
        writer_(transaction, {.source = peer}),
        has_erasures_(database_.integer("SELECT 1 FROM erased LIMIT 1").has_value()) {}

  /// Throws a `Problem` for one that cannot be stored. Its erasure, if it tells of one, holds all the same.
  void take(const Document& document) {
    check_stored_id(document.key.id);
    const RecordKey key{document.key.collection, id_of_copy(peer_, document.key.id)};
    if (key.id.size() > copy_id_bytes_max) {
      if (!document.data) return;
      throw Problem(code::invalid_id,
                    fmt::format("With {}{} before it, the id is over {} bytes", peer_, owner_mark, copy_id_bytes_max));
    }
    auto stored = find_record_to_replace(database_, key);
    if (stored && !is_damaged(*stored) && stored->source() != peer_) {
      if (!document.data) return;
      throw Problem(code::read_only, fmt::format("{} is a record of the head office's own", printable(key.subject())));
    }
    if (stored) replaced_bytes_ += stored->data.text().size();
    if (has_erasures_ && !stored && is_erasure_held(database_, lineage_, key)) return;
    if (document.erased_at && erase(key, *document.erased_at, stored)) stored.reset();
    if (!document.replaces(version_of(stored))) return;
    const auto data = document.data ? std::optional(document.data->view()) : std::nullopt;
    writer_.store({key, document.seq, document.created_at, document.updated_at, data}, stored);
  }

  std::optional<Seq> last_notice() const { return last_notice_; }
  bool fill_a_commit() const { return replaced_bytes_ >= replaced_bytes_of_a_commit; }

 private:
  static Seq version_of(const std::optional<Record>& stored) {
    return stored && stored->origin && !is_damaged(*stored) ? stored->origin->version : Seq{};
  }

  /// Each later document tells of the erasure again. Where no version shows that it was done, a digest does.
  bool erase(const RecordKey& key, Seq erased_at, const std::optional<Record>& stored) {
    const std::string done = fmt::format("{}\n{}", key.subject(), number(erased_at));
    if (stored ? version_of(stored) > erased_at : find_erasure(database_, lineage_, done).has_value()) return false;
    last_notice_ = writer_.store({.key = key, .erases = true}, stored);
    remember_erasure(database_, done, last_notice_.value());
    return true;
  }

  Database& database_;
  const std::string& lineage_;
  const std::string& peer_;
  CopyWriter writer_;
  bool has_erasures_;
  std::optional<Seq> last_notice_;
  std::size_t replaced_bytes_ = 0;
};

void write_refusal(JsonWriter& out, std::size_t at, const Problem& problem) {
  out.begin_object().field("at", at).field("status", problem.code.status).field("code", problem.code.name);
  out.field("detail", clip(problem.what(), refusal_bytes_max)).end_object();
}

}  // namespace

void store_batch(Store& store, Eraser& eraser, Visit& visit, JsonWriter& out) {
  const Batch batch = read_batch(visit);
  refuse_collections(store, *store.readers().for_api(), batch);
  if (batch.documents.empty()) return;

  std::vector<std::pair<std::size_t, Problem>> refused;
  std::optional<Seq> notice;
  std::size_t committed = 0;
  std::size_t at = 0;
  const auto work = [&](Transaction& transaction) {
    Database& database = transaction.database();
    auto peer = find_peer(database, visit.name);
    if (!peer || peer->holder.run != visit.run) throw overtaken();
    // Again, since a source may have been made meanwhile.
    refuse_collections(store, database, batch);
    take_turn(database, visit.name, batch);
    std::erase_if(refused, [&](const auto& each) { return each.first >= committed; });
    Copies copies(transaction, store.lineage(), visit.name);
    for (at = committed; at < batch.documents.size() && !copies.fill_a_commit(); ++at) {
      peer->reached = std::max(peer->reached, batch.documents[at].seq);
      try {
        copies.take(batch.documents[at]);
      } catch (const Problem& problem) {
        if (problem.code.status >= 500) throw;
        refused.emplace_back(at, problem);
      }
    }
    ++peer->batches;
    save_peer(database, visit.name, *peer);
    visit.peer = std::move(*peer);
    notice = copies.last_notice();
  };
  const bool adds_data =
      std::ranges::any_of(batch.documents, [](const Document& each) { return each.data.has_value(); });
  for (; committed < batch.documents.size(); committed = at) {
    store.writer().write(work, {.adds_data = adds_data, .weight = batch.documents.size() - committed});
    if (notice) eraser.withdraw_through(*notice);
  }

  out.key("refused").begin_array();
  for (const auto& [place, problem] : refused) write_refusal(out, place, problem);
  out.end_array();
}

}  // namespace outboxd
