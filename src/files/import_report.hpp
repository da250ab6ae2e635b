#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "files/rows.hpp"
#include "json/writer.hpp"

namespace outboxd {

/// What an import tells of itself. Each list keeps only its first few.
struct ImportReport {
  struct Conflict {
    std::string id;
    /// Zero for a record that the file lacks.
    std::int64_t line;
    /// As the API names it.
    std::string_view reason;
  };

  void add_fault(const LineFault& fault);
  void add_passed_over(std::int64_t line, std::string_view text);
  void add_conflict(const std::string& id, std::int64_t line, std::string_view reason);
  void add_lost_field(const std::string& name);

  // Each writes members of an open object.
  void write(JsonWriter& out) const;
  /// Only `errors`, and `passed_over` if anything was.
  void write_lines(JsonWriter& out) const;

  std::int64_t created = 0;
  std::int64_t updated = 0;
  std::int64_t deleted = 0;
  std::int64_t unchanged = 0;
  std::int64_t bad_rows = 0;
  std::int64_t conflicted = 0;
  std::vector<LineFault> faults;
  std::vector<std::pair<std::int64_t, std::string>> passed_over;
  std::vector<Conflict> conflicts;
  /// From how many records each went.
  std::map<std::string, std::int64_t> lost_fields;
  std::map<std::string, std::string_view> suggested_types;
};

}  // namespace outboxd
