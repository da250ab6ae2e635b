#include "sinks/index/documents.hpp"

#include <algorithm>
#include <tuple>

namespace outboxd {
namespace {

constexpr std::int64_t removals_at_once = 500;

void append_value(std::string& text, std::string value) {
  if (value.empty()) return;
  std::ranges::replace_if(
      value, [](char byte) { return static_cast<unsigned char>(byte) < ' '; }, ' ');
  text.append(value).push_back(value_separator);
}

void append_values(std::string& text, JsonView json) {
  switch (json.type()) {
    case JsonType::object:
      for (const JsonMember& member : json.members()) append_values(text, member.value);
      break;
    case JsonType::array:
      for (const JsonView element : json.elements()) append_values(text, element);
      break;
    case JsonType::string:
    case JsonType::number: append_value(text, json.string()); break;
    case JsonType::boolean:
    case JsonType::null: break;
  }
}

/// What can be found: the record's strings and numbers, then its id unless that is one of them.
std::string text_of(const Document& document) {
  std::string text(1, value_separator);
  append_values(text, document.data->view());
  if (text.find(value_separator + document.key.id + value_separator) == std::string::npos) {
    append_value(text, document.key.id);
  }
  return text.substr(1, text.size() - 2);
}

void add_words(Database& database, std::int64_t number, const std::string& text) {
  database.run("INSERT INTO words(rowid, text) VALUES(?1, ?2)", number, text);
}

void remove_words(Database& database, std::int64_t number, const std::string& text) {
  database.run("INSERT INTO words(words, rowid, text) VALUES('delete', ?1, ?2)", number, text);
}

std::string stored_text(Database& database, std::int64_t number) {
  Rows row = database.query("SELECT text FROM documents WHERE number = ?1", number);
  return row.next() ? row.string(0) : "";
}

void remove(Database& database, std::int64_t number) {
  remove_words(database, number, stored_text(database, number));
  database.run("DELETE FROM documents WHERE number = ?1", number);
}

void replace(Database& database, std::int64_t number, const Document& document) {
  const std::string before = stored_text(database, number);
  const std::string after = text_of(document);
  database.run("UPDATE OR FAIL documents SET seq = ?2, text = ?3 WHERE number = ?1", number, document.seq, after);
  if (after == before) return;
  remove_words(database, number, before);
  add_words(database, number, after);
}

void add(Database& database, DestinationId destination, const Document& document) {
  const std::string text = text_of(document);
  database.run("INSERT OR FAIL INTO documents(destination, collection, id, seq, text) VALUES(?1, ?2, ?3, ?4, ?5)",
               destination, document.key.collection, document.key.id, document.seq, text);
  add_words(database, database.last_rowid(), text);
}

}  // namespace

// FTS5 writes out a segment whenever a rowid falls or a statement opens a journal of its own. So documents are
// changed in the order of their numbers, and with OR FAIL, which needs no such journal.
void store_documents(Database& database, DestinationId destination, const std::vector<Delivery>& batch) {
  std::vector<const Document*> by_key;
  by_key.reserve(batch.size());
  for (auto each = batch.rbegin(); each != batch.rend(); ++each) by_key.push_back(&each->document.value());
  const auto key_of = [](const Document* document) { return std::tie(document->key.collection, document->key.id); };
  // In key order each page of the key index is visited once. Of two documents with one key, the later counts.
  std::ranges::stable_sort(by_key, {}, key_of);
  const auto same_key = [&](const Document* left, const Document* right) { return key_of(left) == key_of(right); };
  by_key.erase(std::unique(by_key.begin(), by_key.end(), same_key), by_key.end());

  std::vector<std::pair<std::int64_t, const Document*>> stored;
  std::vector<const Document*> fresh;
  for (const Document* document : by_key) {
    if (const auto number =
            database.integer("SELECT number FROM documents WHERE destination = ?1 AND collection = ?2 AND id = ?3",
                             destination, document->key.collection, document->key.id)) {
      stored.emplace_back(*number, document);
    } else if (document->data) {
      fresh.push_back(document);
    }
  }
  std::ranges::sort(stored);
  for (const auto& [number, document] : stored) {
    document->data ? replace(database, number, *document) : remove(database, number);
  }
  for (const Document* document : fresh) add(database, destination, *document);
}

bool remove_some_documents(Database& database, DestinationId destination) {
  std::vector<std::int64_t> numbers;
  for (Rows rows = database.query("SELECT number FROM documents WHERE destination = ?1 LIMIT ?2", destination,
                                  removals_at_once);
       rows.next();) {
    numbers.push_back(rows.integer(0));
  }
  std::ranges::sort(numbers);
  for (const std::int64_t number : numbers) remove(database, number);
  return !numbers.empty();
}

}  // namespace outboxd
