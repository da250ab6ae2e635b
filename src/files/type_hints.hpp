#pragma once

#include <map>
#include <set>
#include <string>

#include "files/options.hpp"
#include "json/view.hpp"

namespace outboxd {

/// Finds the fields that have no type, and whose text looks like numbers or dates in a file's first rows.
class TypeHints {
 public:
  explicit TypeHints(const ImportOptions& options);

  void add(JsonView record);
  /// `number` or `date`, by the field's name.
  std::map<std::string, std::string_view> found() const;

 private:
  struct Guess {
    bool may_be_number = true;
    bool may_be_date = true;
  };

  /// Folded: those of ids, and those that have a type.
  std::set<std::string> settled_names_;
  std::map<std::string, Guess> guesses_;
  std::size_t bytes_seen_ = 0;
};

}  // namespace outboxd
