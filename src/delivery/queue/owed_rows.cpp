#include "delivery/queue/owed_rows.hpp"

#include <algorithm>

#include "base/expect.hpp"

namespace outboxd {
namespace {

/// A lane that has not delivered within this time is not about to.
constexpr Duration unwritten_span_max = 250ms;
/// Bounds both memory and the stretch that a restart goes over again.
constexpr std::int64_t unwritten_seqs_max = 10'000;
/// One that is out, one that is full, and one that fills.
constexpr std::int64_t unwritten_batches_max = 3;

Owed owed_at(Seq seq, std::string_view value) {
  auto owed = decode<Owed>(value);
  owed.seq = seq;
  return owed;
}

Owed owed_at(std::string_view key, std::string_view value) { return owed_at(Seq{key::numbers_of(key)[1]}, value); }

}  // namespace

void OwedRows::add(const Owed& owed) {
  Tally& tally = account_.tally;
  expect(owed.seq > tally.newest, "deliveries are added in order");
  account_.unwritten.add(owed);
  if (tally.pending++ == 0) oldest_from_ = owed.seq;
  tally.pending_bytes += owed.bytes;
  tally.newest = owed.seq;
  if (!owed.delayed_from) return;
  if (tally.delayed++ == 0) tally.gate = owed.seq;
  tally.delayed_bytes += owed.bytes;
  // It would linger in any case, and so the stored count of delayed ones needs no correction.
  write_out();
}

void OwedRows::remove(const Owed& owed) {
  if (!account_.unwritten.remove(owed.seq)) {
    tables_.write().erase_once_put(key::by_age(destination_, owed.seq));
    tables_.write().erase_once_put(key::by_name('g', destination_, owed.group, owed.seq));
    if (owed.has_subject_row()) tables_.write().erase_once_put(key::by_name('b', destination_, owed.subject, owed.seq));
    if (oldest_written_ && oldest_written_->seq == owed.seq) oldest_written_.reset();
  }
  Tally& tally = account_.change_tally();
  --tally.pending;
  tally.pending_bytes -= owed.bytes;
  if (is_delayed(owed)) {
    --tally.delayed;
    tally.delayed_bytes -= owed.bytes;
    if (first_delayed_ && first_delayed_->seq == owed.seq) first_delayed_.reset();
  }
  // The count was read from a file, so this is damage and no bug.
  if (tally.pending < unwritten().count()) {
    throw QueueFailure(code::storage_error, "The queue holds more deliveries than it has counted", true);
  }
}

bool OwedRows::has_lingered() const {
  if (unwritten().empty()) return false;
  const bool is_filling = unwritten().count() <= unwritten_batches_max * filling_.batch_size;
  return unwritten().span() > unwritten_span_max + (is_filling ? filling_.longest : 0ms) ||
         number(tables_.cursor()) - number(unwritten().oldest().seq) > unwritten_seqs_max;
}

void OwedRows::write_out() {
  if (unwritten().empty()) return;
  // Each table's keys in order, which RocksDB inserts much faster.
  std::vector<std::string> by_name;
  unwritten().scan({}, [&](const Owed& owed) {
    tables_.write().put(key::by_age(destination_, owed.seq), encode(owed));
    by_name.push_back(key::by_name('g', destination_, owed.group, owed.seq));
    if (owed.has_subject_row()) by_name.push_back(key::by_name('b', destination_, owed.subject, owed.seq));
    return true;
  });
  std::ranges::sort(by_name);
  for (const std::string& key : by_name) tables_.write().put(key, {});
  account_.unwritten = {};
  account_.written_through = account_.change_tally().newest;
}

void OwedRows::scan(Seq from, const std::function<bool(Owed)>& visit) const {
  bool more = true;
  if (has_written() && from <= account_.written_through) {
    tables_.commit_then_read().scan(
        key::by_age(destination_, std::max(from, oldest_from_)),
        key::by_age(destination_, next(account_.written_through)),
        [&](std::string_view key, std::string_view value) { return more = visit(owed_at(key, value)); });
  }
  if (more) unwritten().scan(from, visit);
}

std::optional<Owed> OwedRows::find(Seq seq) const {
  if (seq > account_.written_through) return unwritten().find(seq);
  const auto value = tables_.commit_then_read().get(key::by_age(destination_, seq));
  return value ? std::optional(owed_at(seq, *value)) : std::nullopt;
}

Owed OwedRows::follow(std::string_view key) const {
  auto owed = find(key::seq_after_name(key));
  if (!owed) throw QueueFailure(code::storage_error, "The queue has lost a delivery that it lists", true);
  return std::move(*owed);
}

std::optional<Owed> OwedRows::oldest() const {
  if (!has_written()) {
    return unwritten().empty() ? std::nullopt : std::optional(unwritten().oldest());
  }
  if (oldest_written_) return oldest_written_;
  scan({}, [&](Owed owed) {
    if (owed.seq > account_.written_through) return false;
    oldest_from_ = owed.seq;
    oldest_written_ = std::move(owed);
    return false;
  });
  return oldest_written_;
}

std::optional<Owed> OwedRows::first_delayed() const {
  if (first_delayed_ || account_.tally.delayed == 0) return first_delayed_;
  scan(gate(), [&](Owed owed) {
    if (is_delayed(owed)) first_delayed_ = std::move(owed);
    return !first_delayed_;
  });
  if (!first_delayed_) throw QueueFailure(code::storage_error, "The queue has lost a delayed delivery", true);
  return first_delayed_;
}

void OwedRows::end_delays(const std::function<bool(const Owed&)>& is_over, std::size_t count) {
  const auto first = first_delayed();
  if (!first || !is_over(*first)) return;
  std::vector<Owed> ended;
  scan(first->seq, [&](Owed owed) {
    if (!is_delayed(owed)) return true;
    if (!is_over(owed)) return false;
    ended.push_back(std::move(owed));
    return ended.size() < count && std::ssize(ended) < account_.tally.delayed;
  });
  first_delayed_.reset();
  Tally& tally = account_.change_tally();
  for (const Owed& owed : ended) {
    --tally.delayed;
    tally.delayed_bytes -= owed.bytes;
    tally.gate = next(owed.seq);
  }
}

std::optional<Owed> OwedRows::find_in_marked_group(char mark) const {
  std::optional<Owed> found;
  const std::string start = key::start('g', destination_);
  tables_.commit_then_read().scan(start + mark, start + static_cast<char>(mark + 1),
                                  [&](std::string_view key, std::string_view /*value*/) {
                                    found = follow(key);
                                    return false;
                                  });
  return found;
}

std::optional<Owed> OwedRows::write_out_and_find_newest() {
  write_out();
  std::optional<Owed> newest;
  const Seq below = std::min(next(account_.tally.newest), gate());
  if (below <= oldest_from_) return newest;
  tables_.commit_then_read().scan_backwards(key::by_age(destination_, oldest_from_), key::by_age(destination_, below),
                                            [&](std::string_view key, std::string_view value) {
                                              newest = owed_at(key, value);
                                              return false;
                                            });
  return newest;
}

std::vector<Owed> OwedRows::list_group(const std::string& group, Seq from, Seq below, std::size_t count) const {
  std::vector<Owed> found;
  const auto keep = [&](Owed owed) {
    if (owed.seq >= below) return false;
    if (owed.group == group) found.push_back(std::move(owed));
    return found.size() < count;
  };
  if (has_written() && from < below && from <= account_.written_through) {
    tables_.commit_then_read().scan(
        key::by_name('g', destination_, group, from), key::by_name('g', destination_, group, below),
        [&](std::string_view key, std::string_view /*value*/) { return keep(follow(key)); });
  }
  if (found.size() < count) unwritten().scan_group(group, from, keep);
  return found;
}

std::optional<Owed> OwedRows::write_out_and_find_last_about(const std::string& subject, Seq below) {
  write_out();
  std::optional<Owed> last;
  for (const char table : {'g', 'b'}) {
    tables_.commit_then_read().scan_backwards(key::by_name(table, destination_, subject, last ? last->seq : Seq{}),
                                              key::by_name(table, destination_, subject, below),
                                              [&](std::string_view key, std::string_view /*value*/) {
                                                Owed owed = follow(key);
                                                if (owed.subject != subject) return true;
                                                last = std::move(owed);
                                                return false;
                                              });
  }
  return last;
}

}  // namespace outboxd
