#include "sinks/search/tokens.hpp"

#include <sqlite3.h>

#include <algorithm>

#include "base/crypto.hpp"
#include "base/problem.hpp"
#include "base/text.hpp"
#include "sinks/search/words.hpp"

namespace outboxd {
namespace {

/// Starts the line that names the collection. Values hold no control characters.
constexpr char collection_mark = '\x01';

/// Hands tokens to FTS5 until it fails.
struct Tokens {
  void* context;
  int (*take)(void*, int, const char*, int, int, int);
  int result = SQLITE_OK;

  bool add(std::string_view token, int flags = 0) {
    if (result == SQLITE_OK) result = take(context, flags, token.data(), static_cast<int>(token.size()), 0, 0);
    return result == SQLITE_OK;
  }
};

void add_value(Tokens& tokens, std::string_view value) {
  std::string first;
  std::size_t count = 0;
  ValueDigest digest;
  const auto add_word = [&](const Word& word) {
    digest.add(word.folded);
    if (++count == 1) {
      first = word.folded;
      return true;
    }
    if (count == 2) tokens.add(first);
    return tokens.add(word.folded);
  };
  // By reference, which allocates nothing.
  split_words(value, std::cref(add_word));
  if (count == 1) tokens.add(lone_word_token(first));
  if (count > 1) tokens.add(digest.token(), FTS5_TOKEN_COLOCATED);
}

int tokenize(Fts5Tokenizer* /*unused*/, void* context, int flags, const char* bytes, int size,
             int (*take)(void*, int, const char*, int, int, int)) {
  Tokens tokens{context, take};
  const std::string_view text(bytes, static_cast<std::size_t>(size));
  if ((flags & FTS5_TOKENIZE_QUERY) != 0) {
    for (const std::string_view token : split(text, ' ')) tokens.add(token);
    return tokens.result;
  }
  for (const std::string_view value : split(text, value_separator)) {
    if (value.starts_with(collection_mark)) {
      tokens.add(collection_token(value.substr(1)), FTS5_TOKEN_COLOCATED);
    } else {
      add_value(tokens, value);
    }
  }
  return tokens.result;
}

/// First by the longest run of the words in their typed order, then by their share of the document.
void fit(const Fts5ExtensionApi* api, Fts5Context* match, sqlite3_context* reply, int /*count*/,
         sqlite3_value** arguments) {
  constexpr std::int64_t scale = 1 << 24;
  // So that one word more or less in a very short record counts for little.
  constexpr std::int64_t words_assumed = 8;
  const int first_phrase = sqlite3_value_int(arguments[0]);
  int words = 0;
  int instances = 0;
  int result = api->xColumnSize(match, 0, &words);
  if (result == SQLITE_OK) result = api->xInstCount(match, &instances);

  std::int64_t found = 0;
  std::int64_t run = 0;
  std::int64_t longest_run = 0;
  int last_phrase = 0;
  int last_end = -1;
  for (int instance = 0; instance < instances && result == SQLITE_OK; ++instance) {
    int phrase = 0;
    int column = 0;
    int offset = 0;
    result = api->xInst(match, instance, &phrase, &column, &offset);
    if (phrase < first_phrase) continue;
    ++found;
    run = offset == last_end && phrase > last_phrase ? run + 1 : 0;
    longest_run = std::max(longest_run, run);
    last_phrase = phrase;
    last_end = offset + api->xPhraseSize(match, phrase);
  }
  if (result != SQLITE_OK) return sqlite3_result_error_code(reply, result);
  sqlite3_result_int64(reply, longest_run * scale + std::min(scale - 1, found * scale / (words + words_assumed)));
}

fts5_api& api_of(Database& database) {
  fts5_api* api = nullptr;
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(database.handle(), "SELECT fts5(?1)", -1, &statement, nullptr) == SQLITE_OK) {
    sqlite3_bind_pointer(statement, 1, static_cast<void*>(&api), "fts5_api_ptr", nullptr);
    sqlite3_step(statement);
    sqlite3_finalize(statement);
  }
  if (api == nullptr) throw Problem(code::storage_error, std::string("SQLite: ") + sqlite3_errmsg(database.handle()));
  return *api;
}

/// The tokenizer has no state, but FTS5 wants a pointer that is not null.
int make_tokenizer(void* anything, const char** /*arguments*/, int /*count*/, Fts5Tokenizer** tokenizer) {
  *tokenizer = static_cast<Fts5Tokenizer*>(anything);
  return SQLITE_OK;
}

}  // namespace

std::string lone_word_token(std::string_view word) { return std::string(word) + '='; }

// FNV-1a
void ValueDigest::add(std::string_view word) {
  constexpr std::uint64_t prime = 0x100000001B3;
  for (const char byte : word) hash_ = (hash_ ^ static_cast<unsigned char>(byte)) * prime;
  hash_ = (hash_ ^ ' ') * prime;
}

std::string ValueDigest::token() const { return '#' + base32_digits(hash_ ^ (hash_ >> 32), 7); }

std::string collection_token(std::string_view collection) { return '@' + std::string(collection); }

std::string indexed_text(std::string_view text, std::string_view collection) {
  std::string indexed;
  indexed.reserve(text.size() + 2 + collection.size());
  indexed.append(text).append({value_separator, collection_mark}).append(collection);
  return indexed;
}

void install_tokens(Database& database) {
  fts5_api& api = api_of(database);
  fts5_tokenizer methods{make_tokenizer, [](Fts5Tokenizer* /*unused*/) {}, tokenize};
  if (api.xCreateTokenizer(&api, "outboxd", &api, &methods, nullptr) != SQLITE_OK ||
      api.xCreateFunction(&api, "fit", nullptr, fit, nullptr) != SQLITE_OK) {
    throw std::bad_alloc();
  }
}

}  // namespace outboxd
