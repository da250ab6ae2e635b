#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "json/view.hpp"

namespace outboxd::meilisearch {

/// An index's `searchableAttributes`, as we keep them. Meilisearch can't leave a field out, so to keep it from
/// searching ours the list names all the others, and the record's id.
///
/// The list ends with a *checksum*, a name that no field has, which holds a digest of the rest. By that any box can
/// tell a list of ours from one that a user has written or edited, with no memory of its own.
class SearchableList {
 public:
  /// Every new name makes Meilisearch index all documents again, so there must be an end to them.
  static constexpr std::size_t fields_max = 1000;

  /// Nothing if the list is a user's. Meilisearch's default is taken for an empty one of ours.
  static std::optional<SearchableList> read(const std::vector<std::string>& attributes);

  /// Appends the keys of `object` that are neither ours nor there yet.
  void add_keys_of(JsonView object);
  /// Goes back to Meilisearch's default, for an index whose fields can't all be named.
  void give_up() { is_given_up_ = true; }

  bool is_given_up() const { return is_given_up_; }
  bool is_empty() const { return fields_.empty(); }
  const std::set<std::string>& fields() const { return known_; }
  std::vector<std::string> attributes() const;

 private:
  void add(const std::string& field);

  /// In the order that ranks them.
  std::vector<std::string> fields_;
  std::set<std::string> known_;
  bool is_given_up_ = false;
};

}  // namespace outboxd::meilisearch
