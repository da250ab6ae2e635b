#include "sinks/search/words.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "base/text.hpp"
#include "base/unicode.hpp"

namespace outboxd {
namespace {

/// Raised with every change to the words, or to the tokens that are made of them.
constexpr std::int64_t rules_version = 2;

constexpr char32_t voicing_mark = 0x3099;

const utf8proc_property_t& properties_of(char32_t code) {
  return *utf8proc_get_property(static_cast<utf8proc_int32_t>(code));
}

bool within(char32_t code, std::initializer_list<std::pair<char32_t, char32_t>> ranges) {
  return std::ranges::any_of(ranges, [code](const auto& range) { return code >= range.first && code <= range.second; });
}

/// Thai and Lao, Burmese, Khmer, kana, Han, and Hangul, whose particles cling to their words. utf8proc knows no
/// scripts.
bool is_unspaced(char32_t code) {
  // clang-format off
  return code >= 0xE01 && within(code, {{0xE01, 0xEFF}, {0x1000, 0x109F}, {0x1100, 0x11FF}, {0x1780, 0x17FF},
                                        {0x3005, 0x3007}, {0x3041, 0x30FF}, {0x31F0, 0x31FF}, {0x3400, 0x9FFF},
                                        {0xF900, 0xFAFF}, {0x20000, 0x3FFFF}});
  // clang-format on
}

/// A kana's voicing mark, or the vowel or last consonant of a Hangul syllable.
bool completes_character(char32_t code) { return within(code, {{voicing_mark, voicing_mark + 1}, {0x1160, 0x11FF}}); }

bool is_digit(char32_t code) { return properties_of(code).category == UTF8PROC_CATEGORY_ND; }

bool is_word_character(char32_t code) {
  const auto category = properties_of(code).category;
  return category <= UTF8PROC_CATEGORY_NO || category == UTF8PROC_CATEGORY_CO;
}

/// Unicode keeps the digits of each script together, from zero to nine.
char ascii_digit(char32_t digit) {
  char32_t first = digit;
  while (is_digit(first - 1)) --first;
  return static_cast<char>('0' + (digit - first) % 10);
}

/// Accents, and the points of Hebrew and Arabic, which writers may leave out. Other marks spell the word.
bool is_optional_mark(char32_t code, char32_t base) {
  if (code == 0x306 && (base == U'и' || base == U'у')) return false;
  if (code == 0x308 && base == U'і') return false;
  constexpr int nukta = 7;
  const int place = properties_of(code).combining_class;
  return place == 1 || place == nukta || (place >= 10 && place <= 36) || place >= 200;
}

/// Letters that Unicode keeps apart and that people type for one another.
std::optional<std::string_view> stand_in(char32_t code) {
  static const std::unordered_map<char32_t, std::string_view> letters{
      {U'æ', "ae"},      {U'œ', "oe"},      {U'þ', "th"},      {U'ø', "o"},      {U'ł', "l"},
      {U'đ', "d"},       {U'ð', "d"},       {U'ħ', "h"},       {U'ŧ', "t"},      {U'ı', "i"},
      {U'ə', "e"},       {U'ʻ', ""},        {U'ʼ', ""},        {0x640, ""},      {0x671, "\u0627"},
      {0x629, "\u0647"}, {0x649, "\u064A"}, {0x6CC, "\u064A"}, {0x6A9, "\u0643"}};
  const auto found = code <= 0x6CC ? letters.find(code) : letters.end();
  return found == letters.end() ? std::nullopt : std::optional(found->second);
}

char32_t as_hiragana(char32_t code) { return code >= U'ァ' && code <= U'ヶ' ? code - U'ァ' + U'ぁ' : code; }

/// Gathers words from characters. They stay decomposed, which is as good for comparing and saves a step.
class Splitter {
 public:
  explicit Splitter(const std::function<bool(const Word&)>& visit) : visit_(visit) {}

  void split(std::string_view text) {
    for (at_ = 0; at_ < text.size() && is_going_; at_ += bytes_) {
      bytes_ = 1;
      if (static_cast<unsigned char>(text[at_]) < 0x80) {
        take_ascii(text[at_]);
        continue;
      }
      const Character character = first_character(text.substr(at_));
      bytes_ = character.bytes;
      take_written(character.code);
    }
    end_word();
  }

 private:
  void take_ascii(char byte) {
    if (byte >= 'A' && byte <= 'Z') byte = static_cast<char>(byte - 'A' + 'a');
    if ((byte < 'a' || byte > 'z') && (byte < '0' || byte > '9')) return end_run();
    if (is_unspaced_) end_run();
    extend();
    word_ += byte;
    base_ = 0;
  }

  void take_written(char32_t written) {
    constexpr auto folding =
        static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
    // Voicing marks that stand alone are typed for those that combine.
    if (written == U'゛' || written == U'゜') return take_folded(written - U'゛' + voicing_mark);

    std::array<utf8proc_int32_t, 32> codes;
    int boundary = 0;
    const auto count = std::clamp<utf8proc_ssize_t>(
        utf8proc_decompose_char(static_cast<utf8proc_int32_t>(written), codes.data(), codes.size(), folding, &boundary),
        0, codes.size());
    // A sign such as ™ or ½ is spelled out, but is no part of the word beside it.
    const bool stands_apart = count > 1 && !is_letter(written);
    if (stands_apart) end_run();
    for (const utf8proc_int32_t code : std::span(codes.data(), count)) take_folded(static_cast<char32_t>(code));
    if (stands_apart) end_run();
  }

  void take_folded(char32_t code) {
    if (code < 0x80) return take_ascii(static_cast<char>(code));
    if (is_digit(code)) return take_ascii(ascii_digit(code));
    if (!is_word_character(code)) return end_run();
    if (is_optional_mark(code, base_)) {
      if (!word_.empty()) extend();
      return;
    }
    if (!is_unspaced(code)) {
      if (is_unspaced_) end_run();
    } else if (!is_unspaced_ || !completes_character(code)) {
      const bool continues_run = is_unspaced_;
      end_word();
      is_unspaced_ = true;
      continues_run_ = continues_run;
    }
    extend();
    base_ = code;
    if (const auto letters = stand_in(code)) {
      word_ += *letters;
    } else {
      append_character(word_, as_hiragana(code));
    }
  }

  void extend() {
    if (word_.empty()) begin_ = at_;
    end_ = at_ + bytes_;
  }

  void end_word() {
    if (!word_.empty() && is_going_) is_going_ = visit_({word_, begin_, end_, is_unspaced_, continues_run_});
    word_.clear();
  }

  void end_run() {
    end_word();
    is_unspaced_ = continues_run_ = false;
    base_ = 0;
  }

  const std::function<bool(const Word&)>& visit_;
  bool is_going_ = true;
  /// The character that is being read.
  std::size_t at_ = 0;
  std::size_t bytes_ = 0;

  std::string word_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  /// The word's last letter, unless that is ASCII.
  char32_t base_ = 0;
  bool is_unspaced_ = false;
  bool continues_run_ = false;
};

}  // namespace

void split_words(std::string_view text, const std::function<bool(const Word&)>& visit) { Splitter(visit).split(text); }

std::int64_t words_version() {
  std::int64_t version = rules_version;
  for (const std::string_view part : split(utf8proc_unicode_version(), '.')) {
    version = version * 100 + parse_integer(part).value_or(0);
  }
  return version;
}

}  // namespace outboxd
