#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/document.hpp"
#include "model/notes.hpp"

namespace outboxd::postgres {

/// By id.
using Versions = std::map<std::string, Seq>;

/// What we know of one collection's table.
struct TableFacts {
  /// As `Table::identify` gave it. Empty for a table that is missing, or that we have not met.
  std::string identity;
  /// A few of the rows that we wrote last. If one is gone or older, the table was emptied or rolled back.
  Versions known_rows;

  std::vector<std::string> known_ids() const;
  /// Whether a table with that identity, and these versions of the known rows, can have lost nothing.
  bool are_borne_out_by(const std::string& its_identity, const Versions& found) const;
  /// Takes in a batch that was committed.
  void note_written(const std::vector<const Document*>& stored, const std::vector<const Document*>& removed);

  bool operator==(const TableFacts&) const = default;
};

/// Keeps the facts, and the suspicion that they raise, in the destination's notes.
class LossDetector {
 public:
  LossDetector(std::shared_ptr<Notes> notes, const std::string& table_prefix);

  /// Those with a table that we have met.
  std::vector<std::string> collections() const;
  TableFacts facts(const std::string& collection) const;
  void keep(const std::string& collection, const TableFacts& facts);

  bool is_suspect() const;
  void suspect();
  void clear_suspicion();

 private:
  std::shared_ptr<Notes> notes_;
  std::string note_lead_;
};

}  // namespace outboxd::postgres
