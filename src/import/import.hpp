#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "import/rows.hpp"
#include "import/stage.hpp"

namespace outboxd {

/// One import: first `check` reads all of it and writes nothing, then `write_group` stores it bit by bit. Rows that are
/// stored already make no event, so running an interrupted import again finishes it.
class Import final : private RowSink {
 public:
  Import(Store& store, ImportOptions options);

  /// Reads and stages the request's body. False if it is refused, and `refusal` then says why.
  bool check(Request& request);
  Reply refusal() const;

  /// Commits the next few rows together. They survive power loss once this returns.
  void write_group();
  std::int64_t done() const { return written_ + unchanged_; }
  std::int64_t total() const { return stage_.size(); }

  /// `{written, unchanged, skipped, errors}`
  JsonText result() const;

 private:
  void accept(std::int64_t line, std::string_view id, JsonView record) override;
  void refuse(const LineFault& fault) override;
  void write_errors(JsonWriter& out) const;

  Store& store_;
  ImportOptions options_;
  Stage stage_;
  /// The first few.
  std::vector<LineFault> faults_;
  std::int64_t bad_rows_ = 0;
  bool read_to_end_ = false;
  std::int64_t written_ = 0;
  std::int64_t unchanged_ = 0;
  /// The outbox's end after our last group.
  Seq last_seq_{};
  /// Someone else has written since it began.
  bool has_company_ = false;
};

}  // namespace outboxd
