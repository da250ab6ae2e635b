#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "files/rows.hpp"
#include "files/rule_check.hpp"
#include "files/scratch.hpp"
#include "files/stage.hpp"
#include "http/call.hpp"

namespace outboxd {

/// One import: first `check` reads all of it and writes nothing, then `write_group` stores it bit by bit. Rows that are
/// stored already make no event, so running an interrupted import again finishes it.
class Import final : private RowSink {
 public:
  /// Throws `insufficient_scope` for a dry run by a caller who may not read the collection.
  Import(Store& store, ImportOptions options);

  /// Reads and stages the request's body. False if it is refused, and `refusal` then says why.
  bool check(Request& request);
  Reply refusal() const;

  /// Commits the next few rows together. They survive power loss once this returns.
  void write_group();
  std::int64_t done() const { return written_ + unchanged_; }
  std::int64_t total() const { return stage_.size(); }

  /// `{written, unchanged, skipped, errors}`, and `passed_over` if anything was.
  JsonText result() const;
  /// In place of writing: the result that it would have now, and the first records.
  JsonText rehearse();

 private:
  void accept(ImportRow row) override;
  void refuse(const LineFault& fault) override;
  void pass_over(std::int64_t line, std::string_view text) override;
  void write_lines(JsonWriter& out) const;

  Store& store_;
  ImportOptions options_;
  Scratch scratch_;
  Stage stage_;
  RuleCheck rules_;
  /// In one transaction, as far as is known.
  std::size_t rows_that_fit_;
  /// The first few.
  std::vector<LineFault> faults_;
  std::vector<std::pair<std::int64_t, std::string>> passed_over_;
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
