#include "sinks/meilisearch/documents.hpp"

#include <algorithm>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "model/copy_id.hpp"

namespace outboxd::meilisearch {
namespace {

bool is_key(std::string_view text) {
  return !text.empty() && text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_") ==
                              std::string_view::npos;
}

bool is_vector(JsonView json) {
  return json.is(JsonType::array) &&
         std::ranges::all_of(json.elements(), [](JsonView element) { return element.is(JsonType::number); });
}

}  // namespace

DocumentFormat::DocumentFormat(std::string source, std::string_view index_prefix)
    : source_(std::move(source)),
      source_tag_(hex_encode(sha256({source_}).substr(0, 6))),
      tag_(source_tag_ + hex_encode(sha256({index_prefix}).substr(0, 3))) {}

std::string DocumentFormat::key_of(std::string_view id) const {
  // One key outside [A-Za-z0-9_-]{1,511} would fail its whole task. The longest id makes 510 bytes.
  if (is_key(id)) return (tag_ + '-').append(id);
  return tag_ + '_' + base64url_encode(id);
}

void DocumentFormat::write(JsonWriter& out, const Document& document, std::set<std::string>& fields) const {
  // Ours come first: Meilisearch numbers fields as it meets them, and has only so many numbers.
  out.begin_object().field(primary_key, key_of(document.key.id)).key(stamp_name).begin_object();
  out.field("id", document.key.id).field("seq", document.seq).field("source", source_).end_object();
  for (const auto& [key, value] : document.data->view().members()) {
    // A record's own fields of these names could pass it off as another document.
    const std::string name = key.string();
    if (name == primary_key || name == stamp_name) continue;
    out.key(key).value(value);
    fields.insert(name);
  }
  out.end_object();
}

std::optional<Stamp> DocumentFormat::stamp_of(JsonView document) const {
  const JsonView own = document[stamp_name];
  const Stamp stamp{document[primary_key].string(), own["id"].string(), Seq{own["seq"].integer().value_or(0)}};
  if (!own["source"].is(JsonType::string) || own["source"].string() != source_) return std::nullopt;
  if (stamp.key.starts_with(source_tag_) && !stamp.key.starts_with(tag_)) return std::nullopt;
  if (!is_key(stamp.key) || stamp.id.empty() || stamp.id.size() > copy_id_bytes_max) return std::nullopt;
  return has_control_character(stamp.id) ? std::nullopt : std::optional(stamp);
}

std::optional<std::string> refusal_of(JsonView record) {
  // A malformed `_vectors` also fails the tasks queued beside it, which may be another box's. An object is the form
  // of later Meilisearch versions, and is left for them to judge.
  const JsonView vectors = record["_vectors"];
  if (vectors.is(JsonType::null) || vectors.is(JsonType::object) || is_vector(vectors)) return std::nullopt;
  if (vectors.is(JsonType::array) && std::ranges::all_of(vectors.elements(), is_vector)) return std::nullopt;
  return "invalid_vectors_type: Meilisearch keeps the field _vectors for arrays of numbers. Rename the field";
}

}  // namespace outboxd::meilisearch
