#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/record.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

class Scratch;

/// What a long job is to do to one record.
struct StagedRow {
  std::string id;
  /// Null if the record is to be deleted.
  JsonText data;
  /// Where it stands in its file, if it is from one.
  std::int64_t line = 0;
  /// The version that the record must be at, if any. Zero stands for "does not exist".
  std::optional<Seq> seq;
  /// Set as it is judged: the fields whose values it takes away.
  std::vector<std::string> lost_fields;
  /// Set as it is judged: whether a record has its id.
  bool has_record = false;

  bool removes() const { return data.view().is(JsonType::null); }
};

/// A long job's checked rows, which wait in the scratch database, so that memory does not grow with them.
class Stage {
 public:
  enum class Order { added, by_id };

  explicit Stage(Scratch& scratch);

  /// Before the first row. Without it, the caller gives no id twice, asks for none, and reads in the order `added`.
  void index_ids();

  /// Adds the row, or returns the line of the earlier one that has its id. In the order `added`, those that remove
  /// come first, and so give up their unique values in time.
  std::optional<std::int64_t> add(std::int64_t line, std::string_view id, JsonView data, std::optional<Seq> seq = {});
  std::optional<std::int64_t> line_of(std::string_view id);
  /// Of a row that is for this version of a record. The first call indexes the rows.
  std::optional<std::int64_t> line_of(Seq seq);
  /// `id`, or if a row has that, `id-2`, `id-3` and so on at each call.
  std::string id_apart(const std::string& id);

  std::int64_t size() const { return rows_; }
  /// Whether the ids that were added go up and down, rather than mostly one way.
  bool is_scattered() const;

  /// Starts reading at the first row. No row is added from then on.
  void rewind(Order order);
  /// The next rows. They end at `rows_max`, or at a KiB for each of those.
  std::vector<StagedRow> take(std::size_t rows_max);

 private:
  Scratch& scratch_;
  std::int64_t rows_ = 0;
  /// Rows whose id is less than the one before.
  std::int64_t descents_ = 0;
  std::string last_id_;
  bool has_seq_index_ = false;
  /// Empty at the end.
  std::optional<Rows> reading_;
};

}  // namespace outboxd
