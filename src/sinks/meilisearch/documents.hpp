#pragma once

#include <optional>
#include <set>
#include <string>

#include "json/writer.hpp"
#include "model/sink.hpp"

namespace outboxd::meilisearch {

inline constexpr std::string_view primary_key = "_outboxd_key";
inline constexpr std::string_view stamp_name = "_outboxd";
/// The query that asks for a document's stamp alone.
inline constexpr std::string_view stamp_fields = "fields=_outboxd_key,_outboxd";

/// What a document says of itself.
struct Stamp {
  std::string key;
  std::string id;
  Seq seq{};
};

/// How one destination's records look in Meilisearch.
///
/// A key starts with a digest of the source and of the index prefix. So boxes and destinations that meet in one index
/// never write each other's documents, even under equal ids, and nothing needs to be read first.
class DocumentFormat {
 public:
  DocumentFormat(std::string source, std::string_view index_prefix);

  /// Fits Meilisearch's rule for ids, and differs for different ids.
  std::string key_of(std::string_view id) const;
  /// `document` has data. `fields` gains the names of the record's fields.
  void write(JsonWriter& out, const Document& document, std::set<std::string>& fields) const;
  /// Nothing for a document of another source, or of another destination's prefix.
  std::optional<Stamp> stamp_of(JsonView document) const;

 private:
  std::string source_;
  std::string source_tag_;
  std::string tag_;
};

/// Why the record must not be sent at all, if it must not.
std::optional<std::string> refusal_of(JsonView record);

}  // namespace outboxd::meilisearch
