#include "sinks/index/words.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/problem.hpp"

namespace outboxd {
namespace {

struct Character {
  char32_t code;
  std::size_t bytes;
};

bool is_ascii(char byte) { return static_cast<unsigned char>(byte) < 0x80; }

Character character_at(std::string_view text, std::size_t at) {
  const auto lead = static_cast<unsigned char>(text[at]);
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes < 2 || bytes > 4 || at + bytes > text.size()) return {lead, 1};
  char32_t code = lead & (0x7FU >> bytes);
  for (const char byte : text.substr(at + 1, bytes - 1)) code = code << 6 | (static_cast<unsigned char>(byte) & 0x3FU);
  return {code, bytes};
}

bool within(char32_t code, std::initializer_list<std::pair<char32_t, char32_t>> ranges) {
  return std::ranges::any_of(ranges, [code](const auto& range) { return code >= range.first && code <= range.second; });
}

/// Thai and Lao, Burmese, Khmer, kana, Han, and Hangul, whose particles cling to their words.
bool is_unspaced(char32_t code) {
  // clang-format off
  return code >= 0xE01 && within(code, {{0xE01, 0xEFF}, {0x1000, 0x109F}, {0x1780, 0x17FF}, {0x3005, 0x3007},
                                        {0x3041, 0x30FA}, {0x30FC, 0x30FF}, {0x3400, 0x9FFF}, {0xAC00, 0xD7AF},
                                        {0xF900, 0xFAFF}, {0xFF66, 0xFF9F}, {0x20000, 0x3FFFF}});
  // clang-format on
}

/// SQLite folds case, and takes the accents off Latin letters that Unicode composes. This does the rest.
std::string fold_further(std::string_view word) {
  static const std::unordered_map<char32_t, std::string_view> plain{
      {U'ß', "ss"}, {U'æ', "ae"}, {U'œ', "oe"}, {U'þ', "th"}, {U'ø', "o"},  {U'ł', "l"}, {U'đ', "d"}, {U'ð', "d"},
      {U'ħ', "h"},  {U'ŧ', "t"},  {U'ı', "i"},  {U'İ', "i"},  {U'ə', "e"},  {U'ё', "е"}, {U'ά', "α"}, {U'έ', "ε"},
      {U'ή', "η"},  {U'ί', "ι"},  {U'ϊ', "ι"},  {U'ΐ', "ι"},  {U'ό', "ο"},  {U'ύ', "υ"}, {U'ϋ', "υ"}, {U'ΰ', "υ"},
      {U'ώ', "ω"},  {U'ĳ', "ij"}, {U'ﬀ', "ff"}, {U'ﬁ', "fi"}, {U'ﬂ', "fl"}, {U'ʻ', ""},  {U'ʼ', ""}};
  constexpr char32_t full_width_offset = U'ａ' - U'a';

  std::string folded;
  for (std::size_t at = 0; at < word.size();) {
    const auto [code, bytes] = character_at(word, at);
    const bool is_mark = within(code, {{0x300, 0x36F}, {0x591, 0x5C7}, {0x64B, 0x65F}, {0xFE00, 0xFE0F}});
    if (const auto found = plain.find(code); found != plain.end()) {
      folded += found->second;
    } else if (code >= U'０' && code <= U'ｚ') {
      folded += static_cast<char>(code - full_width_offset);
    } else if (!is_mark) {
      folded += word.substr(at, bytes);
    }
    at += bytes;
  }
  return folded;
}

/// SQLite's `unicode61` tokenizer, with more folding, and with each character of an unspaced script as a word.
class Unicode61Words final : public Words {
 public:
  explicit Unicode61Words(fts5_api& api) {
    // Without M*, the vowel signs of Indian scripts would break words apart.
    std::array arguments{"remove_diacritics", "2", "categories", "L* N* Co M*"};
    void* context = nullptr;
    if (api.xFindTokenizer(&api, "unicode61", &context, &methods_) != SQLITE_OK ||
        methods_.xCreate(context, arguments.data(), arguments.size(), &tokenizer_) != SQLITE_OK) {
      throw Problem(code::storage_error, "SQLite's unicode61 tokenizer could not be started");
    }
  }

  Unicode61Words(const Unicode61Words&) = delete;
  ~Unicode61Words() override { methods_.xDelete(tokenizer_); }

  void split(std::string_view text, const Visit& visit) const override {
    std::size_t spaced_from = 0;
    for (std::size_t at = 0; at < text.size();) {
      if (is_ascii(text[at])) {
        ++at;
        continue;
      }
      const auto [code, bytes] = character_at(text, at);
      if (is_unspaced(code)) {
        if (!split_spaced(text, spaced_from, at, visit)) return;
        if (!visit({text.substr(at, bytes), at, at + bytes, true})) return;
        spaced_from = at + bytes;
      }
      at += bytes;
    }
    split_spaced(text, spaced_from, text.size(), visit);
  }

 private:
  struct Run {
    std::size_t offset;
    const Visit& visit;
    bool going = true;
  };

  bool split_spaced(std::string_view text, std::size_t from, std::size_t to, const Visit& visit) const {
    Run run{from, visit};
    methods_.xTokenize(tokenizer_, &run, FTS5_TOKENIZE_DOCUMENT, text.data() + from, static_cast<int>(to - from),
                       on_token);
    return run.going;
  }

  static int on_token(void* context, int /*flags*/, const char* token, int bytes, int begin, int end) {
    Run& run = *static_cast<Run*>(context);
    std::string_view word(token, bytes);
    std::string further;
    if (!std::ranges::all_of(word, is_ascii)) word = further = fold_further(word);
    if (!word.empty()) run.going = run.visit({word, run.offset + begin, run.offset + end});
    return run.going ? SQLITE_OK : SQLITE_DONE;
  }

  fts5_tokenizer methods_{};
  Fts5Tokenizer* tokenizer_ = nullptr;
};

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

int share_words(void* words, const char** /*arguments*/, int /*count*/, Fts5Tokenizer** tokenizer) {
  *tokenizer = static_cast<Fts5Tokenizer*>(words);
  return SQLITE_OK;
}

int tokenize(Fts5Tokenizer* words, void* context, int /*flags*/, const char* text, int bytes,
             int (*take)(void*, int, const char*, int, int, int)) {
  int result = SQLITE_OK;
  reinterpret_cast<const Words*>(words)->split({text, static_cast<std::size_t>(bytes)}, [&](const Word& word) {
    result = take(context, 0, word.folded.data(), static_cast<int>(word.folded.size()), static_cast<int>(word.begin),
                  static_cast<int>(word.end));
    return result == SQLITE_OK;
  });
  return result;
}

}  // namespace

const Words& Words::install(Database& database) {
  fts5_api& api = api_of(database);
  std::unique_ptr<Words> words = std::make_unique<Unicode61Words>(api);
  fts5_tokenizer methods{share_words, [](Fts5Tokenizer* /*shared*/) {}, tokenize};
  const auto destroy = [](void* owned) { delete static_cast<Words*>(owned); };
  if (api.xCreateTokenizer(&api, "outboxd", words.get(), &methods, destroy) != SQLITE_OK) throw std::bad_alloc();
  return *words.release();
}

}  // namespace outboxd
