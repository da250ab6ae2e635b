#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "files/import_report.hpp"
#include "files/long_job.hpp"
#include "files/merge.hpp"
#include "files/rule_check.hpp"
#include "files/type_hints.hpp"
#include "http/exchange.hpp"

namespace outboxd {

/// One file on its way into a collection.
class Import final : public LongJob, private RowSink {
 public:
  /// Hands the file to its argument, in pieces.
  using Source = std::function<void(const Request::Take&)>;

  /// Throws `insufficient_scope` unless the caller has the rights that the options need.
  Import(Store& store, ImportOptions options);

  /// Reads and stages all of the file, and writes nothing. False if the file is at fault, and `refusal` then says why.
  /// Throws `too_many_records`, `read_only` and `disk_full`.
  bool check(const Source& source);
  Reply refusal() const;

  /// For a dry run, it has the first records too.
  JsonText result() const override;

 private:
  void name_columns(const TableColumns& columns) override;
  void accept(ImportRow row) override;
  void refuse(const LineFault& fault) override;
  void pass_over(std::int64_t line, std::string_view text) override { report_.add_passed_over(line, text); }

  std::optional<JsonText> judge(StagedRow& row, const std::optional<Record>& stored) const override;
  void count(const StagedRow& row, Effect effect) override;
  void prepare() override;

  /// Throws a `LineFault` where it cannot go on.
  void read(const Source& source);
  /// Holds what the row would leave stored to the collection's rules. Returns that, if it had to be worked out.
  std::optional<JsonText> check_rules(const ImportRow& row, const std::string& id);
  /// Throws a `LineFault` where the sync would delete a record that the file has, or cannot delete one that it must.
  void stage_removals();
  /// For a record whose id no row has. Throws a `LineFault` if a row is from it all the same.
  void check_is_left_out(const Record& record);

  /// The outbox's end before any of the file was read.
  Seq began_at_;
  RuleCheck rules_;
  ImportOptions options_;
  FieldMerge merge_;
  TypeHints hints_;
  ImportReport report_;
  bool read_to_end_ = false;
  bool may_meet_copies_ = false;
  /// Of the staged ids and records.
  std::int64_t bytes_ = 0;
  /// Among the rows: of their ids as numbers of a sequence, and of their versions.
  std::int64_t highest_number_ = 0;
  Seq highest_seq_{};
  /// For a dry run: ids, and what they would hold.
  std::vector<std::pair<std::string, JsonText>> first_records_;
};

}  // namespace outboxd
