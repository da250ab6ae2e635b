#pragma once

#include <map>
#include <optional>
#include <set>

#include "files/notations.hpp"
#include "files/undecided_rows.hpp"

namespace outboxd {

/// Gives the fields of each row their types, and passes it on. From the first value whose meaning depends on later
/// ones, rows are held back until `finish`.
class TypedRows final : public RowSink {
 public:
  /// `types` names CSV columns exactly, and JSON fields in any letter case. The references outlive it.
  TypedRows(const ImportOptions& options, ColumnTypes types, bool commas_separate, Scratch& scratch, RowSink& next);

  void accept(ImportRow row) override;
  void refuse(const LineFault& fault) override;
  void pass_over(std::int64_t line, std::string_view text) override { next_.pass_over(line, text); }
  void finish();

 private:
  /// One field of the row in hand.
  struct Cell {
    JsonMember member;
    /// Null where it has no type.
    const ColumnTypes::value_type* typed = nullptr;
    std::string text;
    /// For a number or a date.
    Readings readings;

    CellValue value(std::int64_t line) const;
  };

  const ColumnTypes::value_type* type_of(const std::string& name, JsonView record) const;
  /// The functions below work on what this has read.
  void read_cells(JsonView record);
  /// False if the row must wait.
  bool learn(std::int64_t line);
  void pass_on(ImportRow row);
  JsonText convert(ImportRow& row);
  JsonText convert(std::int64_t line, const Cell& cell);
  JsonText number_of(const CellValue& value);

  const ImportOptions& options_;
  ColumnTypes types_;
  /// The names in `types_`, by their folded form. For JSON only.
  std::map<std::string, std::string> folded_names_;
  std::set<std::string> fields_met_;
  bool has_rows_ = false;
  std::vector<Cell> cells_;
  /// Each field's first currency sign.
  std::map<std::string, std::string> currencies_;
  Notations notations_;
  Scratch& scratch_;
  std::optional<UndecidedRows> undecided_;
  RowSink& next_;
};

}  // namespace outboxd
