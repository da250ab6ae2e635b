#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "sqlite/database.hpp"

namespace outboxd {

/// SQLite's index of a table's unique key, which has no checksums. A key that is damaged in it hides its row, or passes
/// that off as another. But a search that it leads astray ends beside it, so the entries there prove the answer.
///
/// Each must be static, since a connection keeps its statements by their address.
class KeyIndex {
 public:
  KeyIndex(std::string table, std::initializer_list<std::string_view> columns);

  /// Whether the entries at and beside the key agree with their rows. Otherwise it has reported the damage.
  bool is_sound_at(Database& database, std::initializer_list<std::string_view> key) const;
  /// Otherwise throws `storage_error`, which fails the whole commit, as broken pages do.
  void require_sound_at(Database& database, std::initializer_list<std::string_view> key) const;

  std::string fault() const { return "The index of the table " + table_ + " is damaged"; }

 private:
  std::string table_;
  std::string select_up_to_;
  std::string select_at_;
  std::string select_from_;
  std::string select_row_;
};

}  // namespace outboxd
