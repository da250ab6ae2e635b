#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "json/fields.hpp"
#include "json/writer.hpp"
#include "model/event.hpp"

namespace outboxd {

class Where;

/// Why the box gave a delivery up. The numbers are stored.
enum class Drop {
  none,
  // Its delay found it needless.
  record_gone,
  no_longer_matches,
  matches_again,
  // It must not go.
  erased,
  superseded,
  /// A later entry owes it again.
  redriven,
};

constexpr bool is_by_delay(Drop drop) { return drop != Drop::none && drop < Drop::erased; }

/// Which events a destination wants: `events` or `collections`, `where`, `when`, and the check after a `delay`.
class Filter {
 public:
  /// Throws a `Problem` that names the field at fault.
  static Filter read(Fields& fields, bool for_mirror);
  /// From what `to_json` gave.
  static Filter from_json(JsonView json);

  JsonText to_json() const;

  /// A mirror takes every change in its collections, because a record that stops matching has to leave it.
  bool takes(const Event& event) const;
  /// Whether the stored record belongs in a backfill, or in the mirror.
  bool takes_record(std::string_view collection, JsonView data) const;
  /// Whether any of the collection's records could.
  bool takes_collection(std::string_view collection) const;

  /// Zero for none.
  Duration delay() const { return delay_; }
  /// Whether an event that was taken has to pass `recheck` before it is sent.
  bool needs_recheck(const Event& event) const;
  /// `data` is the event's record as it is at some later time, if it exists then.
  Drop recheck(const Event& event, std::optional<JsonView> data) const;

 private:
  enum class When { matches, starts_matching, stops_matching };

  void read_timing(Fields& fields);
  bool takes_name(std::string_view type_or_collection) const;
  bool takes_data_of(const Event& event) const;
  bool names_outright(std::string_view deletion_type) const;

  bool for_mirror_ = false;
  std::vector<std::string> patterns_;
  JsonText where_json_;
  /// Null for none.
  std::shared_ptr<const Where> where_;
  bool asks_changed_ = false;
  When when_ = When::matches;
  Duration delay_{};
};

/// An event type, in which `*` may stand for any text.
bool is_type_pattern(std::string pattern);

}  // namespace outboxd
