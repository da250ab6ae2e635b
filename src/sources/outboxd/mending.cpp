#include "sources/outboxd/mending.hpp"

#include <algorithm>

#include "model/erased.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/records.hpp"

namespace outboxd::follow {
namespace {

constexpr int step_entries_max = 5000;
constexpr std::size_t step_bytes_max = 4 * mib;

Change removal(const std::string& collection, const std::string& id, bool erases = false) {
  return {.collection = collection, .record = {.id = id}, .erases = erases};
}

}  // namespace

Mending::Mending(Store& store, Owner& owner, Plan plan) : store_(store), owner_(owner), plan_(std::move(plan)) {
  if (plan_.sender.has_erased) searched_through_ = Seq{};
}

void Mending::step(Batch& batch) {
  if (searched_through_) return search_events(batch);
  if (gaps_.empty()) {
    compare();
  } else {
    fill(gaps_.front(), batch);
  }
  if (gaps_.empty() && !compared_through_) {
    ++at_;
    compared_through_ = "";
  }
}

void Mending::search_events(Batch& batch) {
  std::map<std::string, std::set<std::string>> gone;
  std::optional<Seq> reached;
  {
    const auto database = store_.readers().for_worker();
    int entries = 0;
    std::size_t ids = 0;
    scan_entries(*database, searched_through_.value(), [&](const Entry& entry) {
      const Event& event = entry.event;
      if (event.about_record && !is_erased(event)) {
        const RecordKey key = event.record_key();
        if (std::ranges::count(plan_.collections, key.collection) > 0 && !erased_subjects_.contains(key.subject()) &&
            (event.is_record("deleted") || !find_sound_record(*database, key))) {
          ids += gone[key.collection].insert(key.id).second ? 1 : 0;
        }
      }
      if (++entries == step_entries_max || ids == asked_ids_max) reached = entry.seq;
      return !reached;
    });
  }
  std::vector<RecordKey> erased;
  for (const auto& [collection, ids] : gone) {
    for (std::string& id : erased_among(collection, {ids.begin(), ids.end()}))
      erased.push_back({collection, std::move(id)});
  }
  for (const RecordKey& key : erased) {
    batch.add(removal(key.collection, key.id, true));
    erased_subjects_.insert(key.subject());
  }
  searched_through_ = reached;
}

void Mending::compare() {
  std::string after = compared_through_.value();
  std::vector<Span> spans(1);
  std::size_t bytes = 0;
  bool is_at_end = true;
  scan_copy(after, [&](const Record& record) {
    if (spans.back().count == static_cast<std::int64_t>(span_records_max)) {
      is_at_end = spans.size() < spans_max && bytes < step_bytes_max;
      if (!is_at_end) return false;
      spans.emplace_back();
    }
    Span& span = spans.back();
    span = {record.id, span.count + 1, span.digest + digest_of_copy(record)};
    bytes += record.data.text().size();
    return true;
  });
  if (is_at_end) spans.back().through.clear();

  const Comparison answer = owner_.compare({collection(), plan_.where, after}, spans);
  demand_same(answer.sender);
  for (std::size_t at = 0; at < std::min(answer.differs.size(), spans.size()); ++at) {
    if (answer.differs[at]) gaps_.push_back({after, spans[at].through});
    after = spans[at].through;
    compared_through_ = after.empty() ? std::nullopt : std::optional(after);
  }
}

void Mending::fill(Gap& gap, Batch& batch) {
  std::vector<std::string> ids;
  std::vector<Digest> digests;
  std::string through = gap.through;
  scan_copy(gap.after, [&](const Record& record) {
    if (!through.empty() && record.id > through) return false;
    // A repair may have brought records back since the span was compared.
    if (ids.size() == span_records_max) {
      through = ids.back();
      return false;
    }
    ids.push_back(record.id);
    digests.push_back(digest_of_copy(record));
    return true;
  });
  Differences answer = owner_.differences({collection(), plan_.where, gap.after}, through, digests);
  demand_same(answer.sender);
  const std::string reached = answer.reached.empty() ? through : answer.reached;

  std::vector<std::string> outdated;
  for (std::size_t at = 0; at < ids.size() && (reached.empty() || ids[at] <= reached); ++at) {
    if (std::ranges::count(answer.kept, at) == 0) outdated.push_back(ids[at]);
  }
  std::vector<std::string> erased;
  if (!outdated.empty() && answer.sender.has_erased) erased = erased_among(collection(), outdated);
  for (const std::string& id : outdated) {
    const bool erases = std::ranges::count(erased, id) > 0;
    if (erases || !std::ranges::binary_search(answer.records, id, {}, &Record::id)) {
      batch.add(removal(collection(), id, erases));
    }
  }
  for (Record& record : answer.records) batch.add({collection(), std::move(record)});
  if (reached == gap.through) {
    gaps_.pop_front();
  } else {
    gap.after = reached;
  }
}

std::vector<std::string> Mending::erased_among(const std::string& collection, const std::vector<std::string>& ids) {
  std::vector<std::string> erased;
  for (auto from = ids.begin(); from != ids.end();) {
    const std::vector<std::string> some(from, from + std::min<std::ptrdiff_t>(ids.end() - from, asked_ids_max));
    const Erasures answer = owner_.erased(collection, some, plan_.erased_through);
    demand_same(answer.sender);
    for (const std::size_t at : answer.erased) erased.push_back(some.at(at));
    from += std::ssize(some);
  }
  return erased;
}

void Mending::scan_copy(const std::string& after, const std::function<bool(const Record&)>& visit) {
  scan_records(*store_.readers().for_worker(), {.collection = collection(), .after = after}, [&](const Record& record) {
    const bool is_erased = !erased_subjects_.empty() && erased_subjects_.contains(collection() + '/' + record.id);
    return is_erased || visit(record);
  });
}

Digest Mending::digest_of_copy(const Record& record) const {
  return digest_of(record) + (record.source() == plan_.source ? 0 : 1);
}

void Mending::demand_same(const Sender& sender) const {
  if (sender.box != plan_.sender.box) throw OtherOwner();
}

}  // namespace outboxd::follow
