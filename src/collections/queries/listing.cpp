#include "collections/queries/listing.hpp"

#include <map>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

/// The records with the least keys.
class Shortlist {
 public:
  Shortlist(const RecordQuery& query, std::size_t limit) : order_(query.order()), limit_(limit) {
    for (const std::string& key : query.after_keys) after_ += key;
  }

  /// False if no record that follows this one in its first `ordered_terms` terms can get in.
  bool offer(Record& record, std::size_t ordered_terms) {
    const std::span<const SortTerm> order = order_;
    key_.clear();
    for (const SortTerm& term : order.first(ordered_terms)) term.append_key(key_, RecordView::of(record));
    const std::size_t start_bytes = key_.size();
    for (const SortTerm& term : order.subspan(ordered_terms)) term.append_key(key_, RecordView::of(record));
    if (key_ > after_ && (!is_full_ || key_ < records_.rbegin()->first)) add(key_, record);
    return !is_full_ || std::string_view(key_).substr(0, start_bytes) < records_.rbegin()->first;
  }

  std::size_t bytes() const { return bytes_; }

  std::vector<Record> take() {
    std::vector<Record> records;
    records.reserve(records_.size());
    for (auto& [key, record] : records_) records.push_back(std::move(record));
    return records;
  }

 private:
  void add(std::string key, Record& record) {
    const std::size_t bytes = record.data.text().size();
    if (!records_.try_emplace(std::move(key), std::move(record)).second) return;
    bytes_ += bytes;
    // The last is only there to show that the page has a next one.
    while (records_.size() > 2 && fills_page_without(2)) {
      bytes_ -= records_.rbegin()->second.data.text().size();
      records_.erase(std::prev(records_.end()));
    }
    is_full_ = fills_page_without(1);
  }

  bool fills_page_without(std::size_t last) const {
    std::size_t bytes = bytes_;
    auto left_out = records_.rbegin();
    for (std::size_t count = 0; count < last; ++count) bytes -= (left_out++)->second.data.text().size();
    return records_.size() - last >= limit_ || bytes >= limits::page_bytes_max;
  }

  SortTerms order_;
  std::size_t limit_;
  std::string after_;
  /// Of the record in hand.
  std::string key_;
  std::map<std::string, Record> records_;
  std::size_t bytes_ = 0;
  bool is_full_ = false;
};

std::string mark_of(const SortTerms& sort) { return hex_encode(sha256({to_json(sort).text()}).substr(0, 4)); }

}  // namespace

std::vector<Record> first_records(Queries& queries, const RecordQuery& query, std::size_t limit,
                                  const std::function<void(std::size_t)>& make_room) {
  std::optional<Shortlist> shortlist;
  queries.run(query, Queries::Purpose::page, [&](const std::vector<Plan>& plans) {
    shortlist.emplace(query, limit);
    std::vector<Walk::Visit> visits;
    visits.reserve(plans.size());
    for (const Plan& plan : plans) {
      visits.emplace_back([&, terms = plan.ordered_terms](Record& record) {
        const bool wants_more = shortlist->offer(record, terms);
        make_room(shortlist->bytes());
        return wants_more;
      });
    }
    return visits;
  });
  return shortlist.value().take();
}

std::string position_of(const RecordQuery& query, const Record& record) {
  if (query.sort.empty()) return record.id;
  std::string position = mark_of(query.sort);
  for (const SortTerm& term : query.order()) position += '.' + base64url_encode(term.key_in(RecordView::of(record)));
  return position;
}

bool start_after(RecordQuery& query, const std::string& position) {
  if (query.sort.empty()) {
    query.after_id = position;
    query.after_keys = {query.descending ? reversed(key_of_string(position)) : key_of_string(position)};
    return true;
  }
  const auto parts = split(position, '.');
  if (parts.size() != 1 + query.order().size() || parts.front() != mark_of(query.sort)) return false;
  query.after_keys.clear();
  for (const std::string_view part : std::span(parts).subspan(1)) {
    const auto key = base64url_decode(std::string(part));
    if (!key) return false;
    query.after_keys.push_back(*key);
  }
  return true;
}

}  // namespace outboxd
