#include "sinks/search/documents.hpp"

#include <algorithm>
#include <tuple>

#include "sinks/search/reindex.hpp"
#include "sinks/search/tokens.hpp"

namespace outboxd {
namespace {

constexpr std::int64_t removals_at_once = 500;

void append_value(std::string& text, std::string_view value) {
  if (value.empty()) return;
  const auto start = std::ssize(text);
  text.append(value);
  std::replace_if(
      text.begin() + start, text.end(), [](char byte) { return static_cast<unsigned char>(byte) < ' '; }, ' ');
  text += value_separator;
}

void append_values(std::string& text, JsonView json) {
  switch (json.type()) {
    case JsonType::object:
      for (const JsonMember& member : json.members()) append_values(text, member.value);
      break;
    case JsonType::array:
      for (const JsonView element : json.elements()) append_values(text, element);
      break;
    case JsonType::string: {
      const std::string_view written = json.text().substr(1, json.text().size() - 2);
      written.find('\\') == std::string_view::npos ? append_value(text, written) : append_value(text, json.string());
      break;
    }
    case JsonType::number: append_value(text, json.text()); break;
    case JsonType::boolean:
    case JsonType::null: break;
  }
}

/// Finds the numbers of stored documents, asked in the order of their keys. New keys with no stored one between them
/// cost one look together.
class NumberFinder {
 public:
  NumberFinder(Database& database, DestinationId destination) : database_(database), destination_(destination) {}

  std::optional<std::int64_t> find(const RecordKey& key) {
    if (key.collection != found_.collection || (number_ && found_.id < key.id)) {
      Rows row = database_.query(
          "SELECT number, id FROM documents WHERE destination = ?1 AND collection = ?2 AND id >= ?3 ORDER BY id LIMIT "
          "1",
          destination_, key.collection, key.id);
      number_ = row.next() ? std::optional(row.integer(0)) : std::nullopt;
      found_.collection = key.collection;
      if (number_) found_.id = row.text(1);
    }
    return found_.id == key.id ? number_ : std::nullopt;
  }

 private:
  Database& database_;
  DestinationId destination_;
  /// The first of its collection from the last key that was looked for on. It has no number if there is none.
  RecordKey found_;
  std::optional<std::int64_t> number_;
};

/// Changes documents together with their words, within one transaction.
class Changes {
 public:
  explicit Changes(Database& database) : database_(database), reindexing_(find_reindexing(database)) {}

  void add(DestinationId destination, const Document& document) {
    const std::string text = text_of(document.key.id, document.data->view());
    const std::int64_t number = reindexing_ ? ++reindexing_->last_number : 0;
    database_.run("INSERT OR FAIL INTO documents VALUES(nullif(?1, 0), ?2, ?3, ?4, ?5, ?6)", number, destination,
                  document.key.collection, document.key.id, document.seq, text);
    const std::string indexed = indexed_text(text, document.key.collection);
    if (!reindexing_) return add_words(database_.last_rowid(), indexed);
    database_.run("INSERT INTO old_words(rowid, text) VALUES(?1, ?2)", number, indexed);
    database_.run("UPDATE OR FAIL rebuild SET last_number = ?1", number);
  }

  /// False if the document was removed instead, and must be added again.
  bool replace(std::int64_t number, const Document& document) {
    const std::string text = text_of(document.key.id, document.data->view());
    const std::string before = stored_text(number);
    const std::string after = indexed_text(text, document.key.collection);
    if (after != before && reindexing_) {
      remove(number);
      return false;
    }
    database_.run("UPDATE OR FAIL documents SET seq = ?2, text = ?3 WHERE number = ?1", number, document.seq, text);
    if (after == before) return true;
    remove_words(number, before);
    add_words(number, after);
    return true;
  }

  void remove(std::int64_t number) {
    if (!reindexing_ || number <= reindexing_->done) remove_words(number, stored_text(number));
    database_.run("DELETE FROM documents WHERE number = ?1", number);
  }

 private:
  /// As FTS5 was given it.
  std::string stored_text(std::int64_t number) {
    Rows row = database_.query("SELECT text, collection FROM documents WHERE number = ?1", number);
    return row.next() ? indexed_text(row.text(0), row.text(1)) : "";
  }

  void add_words(std::int64_t number, const std::string& text) {
    database_.run("INSERT INTO words(rowid, text) VALUES(?1, ?2)", number, text);
  }

  void remove_words(std::int64_t number, const std::string& text) {
    database_.run("INSERT INTO words(words, rowid, text) VALUES('delete', ?1, ?2)", number, text);
  }

  Database& database_;
  std::optional<Reindexing> reindexing_;
};

}  // namespace

std::string text_of(std::string_view id, JsonView data) {
  std::string text(1, value_separator);
  text.reserve(data.text().size() + id.size() + 2);
  append_values(text, data);
  if (text.find(value_separator + std::string(id) + value_separator) == std::string::npos) {
    append_value(text, id);
  }
  text.pop_back();
  text.erase(0, 1);
  return text;
}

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
  NumberFinder numbers(database, destination);
  for (const Document* document : by_key) {
    if (const auto number = numbers.find(document->key)) {
      stored.emplace_back(*number, document);
    } else if (document->data) {
      fresh.push_back(document);
    }
  }
  std::ranges::sort(stored);
  Changes changes(database);
  for (const auto& [number, document] : stored) {
    if (!document->data) {
      changes.remove(number);
    } else if (!changes.replace(number, *document)) {
      fresh.push_back(document);
    }
  }
  for (const Document* document : fresh) changes.add(destination, *document);
}

void remove_versions(Database& database, const RecordKey& key, Seq before) {
  std::vector<std::int64_t> numbers;
  for (Rows rows = database.query(R"(SELECT number FROM destinations d CROSS JOIN documents o ON destination = d.id
                                     WHERE collection = ?1 AND o.id = ?2 AND seq < ?3)",
                                  key.collection, key.id, before);
       rows.next();) {
    numbers.push_back(rows.integer(0));
  }
  Changes changes(database);
  for (const std::int64_t number : numbers) changes.remove(number);
}

bool remove_some_documents(Database& database, DestinationId destination) {
  std::vector<std::int64_t> numbers;
  for (Rows rows = database.query("SELECT number FROM documents WHERE destination = ?1 LIMIT ?2", destination,
                                  removals_at_once);
       rows.next();) {
    numbers.push_back(rows.integer(0));
  }
  std::ranges::sort(numbers);
  Changes changes(database);
  for (const std::int64_t number : numbers) changes.remove(number);
  return !numbers.empty();
}

}  // namespace outboxd
