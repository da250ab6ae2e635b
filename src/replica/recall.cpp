#include "replica/recall.hpp"

#include <algorithm>
#include <map>

#include "replica/database_builder.hpp"
#include "sqlite/packing.hpp"
#include "store/checksums/table_sums.hpp"
#include "store/migrations.hpp"

namespace outboxd {
namespace {

/// The empty tables of one format, by which an object's rows are told apart.
struct Layout {
  explicit Layout(std::int64_t format) {
    make_tables(database, format);
    tables = access_tables(database, format);
    remembers = remembers_erasures(database);
  }

  Database database{":memory:", Database::Access::read_write};
  std::vector<TableAccess> tables;
  bool remembers = false;
};

class Recall {
 public:
  Recall(ObjectStore& objects, const KeyRing& keys, const RecallRequest& request)
      : objects_(objects), keys_(keys), request_(request), chains_(list_chains(objects)) {}

  Past run() {
    std::vector<ListedObject> latest;
    std::vector<ListedObject> earlier;
    for (const Chain& chain : chains_) {
      if (chain.branch().lineage != Branch::lineage_tag(request_.lineage) || chain.links().empty()) continue;
      const std::int64_t first = first_to_read(chain);
      for (const Chain::Link& link : chain.links()) {
        const ListedObject object{link.name.text(chain.branch()), link.bytes};
        const bool is_later = !request_.restored || link.name.number > request_.restored->number;
        if (link.name.number >= first && (is_later || !is_restored(chain))) {
          latest.push_back(object);
        } else if (is_later) {
          earlier.push_back(object);
        }
      }
    }
    // A disk that is not there looks like an empty one.
    past_.is_whole = !latest.empty() || request_.restored;
    read(latest);
    if (has_met_forgetful_format_) read(earlier);
    return std::move(past_);
  }

 private:
  bool is_restored(const Chain& chain) const {
    return request_.restored && request_.restored->branch == chain.branch();
  }

  /// Every snapshot has all the erasures so far, and every object all the counters.
  std::int64_t first_to_read(const Chain& chain) const {
    const bool is_carried_on = is_taken_over(chain, chains_) && std::ranges::any_of(chains_, [&](const Chain& later) {
                                 return later.branch().start > chain.last_number() &&
                                        std::ranges::any_of(later.links(), &Chain::Link::is_restorable);
                               });
    if (is_carried_on && !is_restored(chain)) return chain.last_number();
    const Chain::Link* base = chain.links().back().base;
    return base != nullptr ? base->name.number : 0;
  }

  void read(const std::vector<ListedObject>& wanted) {
    if (wanted.empty()) return;
    ReadAhead contents(objects_, keys_, wanted, request_.connections);
    for (std::size_t left = wanted.size(); left > 0; --left) {
      try {
        take_rows(contents.next());
      } catch (const ObjectFault& fault) {
        if (!is_about_the_object(fault)) throw;
        past_.is_whole = false;
      } catch (const Problem&) {
        // Such as one of a newer format.
        past_.is_whole = false;
      }
    }
  }

  void take_rows(std::string_view content) {
    Unpacker orders(content);
    const auto format = static_cast<std::int64_t>(orders.number());
    if (format < 1 || format > latest_format()) refuse_newer(format);
    // The size of its pages.
    orders.number();
    Layout& layout = layouts_.try_emplace(format, format).first->second;
    has_met_forgetful_format_ = has_met_forgetful_format_ || !layout.remembers;
    while (!orders.is_done()) {
      const Order order = read_order(orders, layout.tables);
      const CopiedTable& table = order.access.table;
      const bool is_counter = table.name == "counters" || table.name == "sqlite_sequence";
      const bool tells =
          order.kind == RowOrder::put && (is_counter || table.name == (layout.remembers ? "erased" : "outbox"));
      // The other statements are never run: binding only passes over their values.
      Rows row = layout.database.query(
          tells ? layout.database.keep("SELECT " + placeholders(table.columns.size() + (table.has_rowids ? 1 : 0)))
                : order.statement);
      orders.bind_values(row.handle());
      if (!tells || !row.next()) continue;
      if (is_counter) {
        past_.add_counter(row);
      } else if (layout.remembers) {
        past_.is_whole = past_.erased.add_row(row) && past_.is_whole;
      } else {
        past_.erased.add_if_notice(request_.lineage, row);
      }
    }
  }

  ObjectStore& objects_;
  const KeyRing& keys_;
  const RecallRequest& request_;
  std::vector<Chain> chains_;
  std::map<std::int64_t, Layout> layouts_;
  /// There, a notice may have been pruned before the latest snapshot.
  bool has_met_forgetful_format_ = false;
  Past past_;
};

}  // namespace

Past recall_past(ObjectStore& objects, const KeyRing& keys, const RecallRequest& request) {
  return Recall(objects, keys, request).run();
}

}  // namespace outboxd
