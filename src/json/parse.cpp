// The only file that includes nlohmann-json. Its document types sort keys and rewrite numbers, so it only judges
// text and converts strings.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/problem.hpp"
#include "base/text.hpp"
#include "json/view.hpp"

// Left to itself, GCC makes two calls for each byte that the library scans, and validating takes 1.7 times as long.
using Lexer = nlohmann::detail::lexer<nlohmann::json, nlohmann::detail::iterator_input_adapter<const char*>>;
template __attribute__((flatten)) Lexer::token_type Lexer::scan();

namespace outboxd {
namespace {

class Validator {
 public:
  explicit Validator(int levels_max) : levels_max_(levels_max) {
    names_.reserve(usual_keys * usual_key_bytes);
    keys_.reserve(usual_keys);
    levels_.reserve(usual_levels);
  }

  bool null() { return value_ended(); }
  bool boolean(bool /*value*/) { return value_ended(); }
  bool number_integer(std::int64_t /*value*/) { return value_ended(); }
  bool number_unsigned(std::uint64_t /*value*/) { return value_ended(); }
  bool number_float(double /*value*/, const std::string& /*text*/) { return value_ended(); }
  bool string(std::string& /*value*/) { return value_ended(); }
  bool binary(nlohmann::json::binary_t& /*value*/) { return value_ended(); }

  bool start_array(std::size_t /*size*/) { return descend(true); }
  bool start_object(std::size_t /*size*/) { return descend(false); }

  bool key(std::string& name) {
    keys_.push_back({names_.size(), name.size()});
    names_ += name;
    return true;
  }

  bool end_array() {
    levels_.pop_back();
    return value_ended();
  }

  bool end_object() {
    const auto first = keys_.begin() + levels_.back().first_key;
    levels_.pop_back();
    if (first == keys_.end()) return value_ended();
    const std::size_t names_start = first->start;
    if (const auto twin = repeated_from(first)) {
      throw located(
          {code::duplicate_key, fmt::format("The key {} appears twice in one object", quote(name_of(*twin)))});
    }
    keys_.erase(first, keys_.end());
    names_.resize(names_start);
    return value_ended();
  }

  bool parse_error(std::size_t /*position*/, const std::string& token, const nlohmann::json::exception& error) {
    constexpr int number_overflow = 406;
    if (error.id == number_overflow) {
      throw located({code::number_out_of_range, fmt::format("The number {} is beyond a double's range", quote(token)),
                     "Send it as a string."});
    }
    // The library ends by quoting the input, which may be long or secret.
    std::string_view reason = error.what();
    reason = reason.substr(0, reason.find("; last read"));
    throw located({code::invalid_json, fmt::format("Not valid JSON: {}", reason.substr(reason.find("] ") + 2))});
  }

 private:
  static constexpr std::size_t usual_keys = 24;
  static constexpr std::size_t usual_key_bytes = 12;
  static constexpr std::size_t usual_levels = 4;

  struct Level {
    bool is_array;
    std::ptrdiff_t first_key;
    std::ptrdiff_t values_ended = 0;
  };

  /// A stretch of `names_`.
  struct Key {
    std::size_t start;
    std::size_t size;
  };
  using Keys = std::vector<Key>;

  std::string_view name_of(Key key) const { return {names_.data() + key.start, key.size}; }

  /// Compares each pair of a few keys, and sorts many.
  std::optional<Key> repeated_from(Keys::iterator first) {
    const auto is_same = [this](Key left, Key right) { return name_of(left) == name_of(right); };
    if (keys_.end() - first > std::ptrdiff_t{usual_keys}) {
      std::sort(first, keys_.end(), [this](Key left, Key right) { return name_of(left) < name_of(right); });
      const auto twin = std::adjacent_find(first, keys_.end(), is_same);
      return twin == keys_.end() ? std::nullopt : std::optional(*twin);
    }
    for (auto key = first; key != keys_.end(); ++key) {
      if (std::any_of(first, key, [&](Key earlier) { return is_same(earlier, *key); })) return *key;
    }
    return std::nullopt;
  }

  bool value_ended() {
    if (!levels_.empty()) ++levels_.back().values_ended;
    return true;
  }

  bool descend(bool is_array) {
    if (std::ssize(levels_) == levels_max_) {
      throw located({code::too_deep, fmt::format("JSON is nested more than {} levels deep", JsonText::depth_max)});
    }
    levels_.push_back({is_array, std::ssize(keys_)});
    return true;
  }

  /// Names the outer levels of where the parser stands, such as `ops[3].data`.
  Problem located(const Problem& problem) const {
    constexpr std::size_t levels_named = 4;
    std::string path;
    for (std::size_t depth = 0; depth < std::min(levels_.size(), levels_named); ++depth) {
      const Level& level = levels_[depth];
      if (level.is_array) {
        path += fmt::format("[{}]", level.values_ended);
      } else if (const auto key = level.first_key + level.values_ended; key < std::ssize(keys_)) {
        path.append(path.empty() ? "" : ".").append(printable(clip(name_of(keys_[static_cast<std::size_t>(key)]), 40)));
      }
    }
    return path.empty() ? problem : problem.within(path);
  }

  int levels_max_;
  /// The keys of the objects that are open, end to end.
  std::string names_;
  Keys keys_;
  std::vector<Level> levels_;
};

/// White space between tokens always touches punctuation or an end of the text, which that in a string seldom does.
bool may_have_white_space(std::string_view valid) {
  const auto is_blank = [](char byte) { return static_cast<unsigned char>(byte) <= ' '; };
  const auto is_mark = [](char byte) {
    return byte == ',' || byte == ':' || byte == '{' || byte == '}' || byte == '[' || byte == ']';
  };
  if (is_blank(valid.front()) || is_blank(valid.back())) return true;
  for (auto at = valid.begin(); (at = std::find_if(at, valid.end(), is_blank)) != valid.end(); ++at) {
    if (is_mark(at[-1]) || is_mark(at[1])) return true;
  }
  return false;
}

std::string without_white_space(std::string_view valid) {
  std::string compact(valid.size(), '\0');
  char* out = compact.data();
  bool in_string = false;
  for (std::size_t at = 0; at < valid.size(); ++at) {
    const char byte = valid[at];
    if (byte == '"') in_string = !in_string;
    if (in_string || static_cast<unsigned char>(byte) > ' ') *out++ = byte;
    if (byte == '\\') *out++ = valid[++at];
  }
  compact.resize(static_cast<std::size_t>(out - compact.data()));
  return compact;
}

bool is_plain_ascii(std::string_view text) {
  static constexpr auto is_plain = [] {
    std::array<bool, 256> table{};
    for (std::size_t byte = ' '; byte <= '~'; ++byte) table[byte] = byte != '"' && byte != '\\';
    return table;
  }();
  return std::all_of(text.begin(), text.end(), [](unsigned char byte) { return is_plain[byte]; });
}

std::string dump(std::string_view text, nlohmann::json::error_handler_t on_bad_utf8) {
  return nlohmann::json(text).dump(-1, ' ', false, on_bad_utf8);
}

}  // namespace

JsonText JsonText::parse(std::string_view text, int levels_max) {
  // The library takes a NUL for the end of the input, and would ignore what follows.
  if (text.find('\0') != std::string_view::npos) {
    throw Problem(code::invalid_json, "Not valid JSON: it holds a NUL byte", "Send UTF-8, not UTF-16.");
  }
  Validator validator(levels_max);
  nlohmann::json::sax_parse(text, &validator);
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  return trusted(may_have_white_space(text) ? without_white_space(text) : std::string(text));
}

void append_json_string(std::string& out, std::string_view text) {
  if (is_plain_ascii(text)) {
    out += '"';
    out += text;
    out += '"';
  } else {
    out += dump(text, nlohmann::json::error_handler_t::replace);
  }
}

std::string decode_json_string(std::string_view quoted) {
  if (quoted.find('\\') == std::string_view::npos) return std::string(quoted.substr(1, quoted.size() - 2));
  return nlohmann::json::parse(quoted).get<std::string>();
}

bool is_utf8(std::string_view text) {
  try {
    if (!is_plain_ascii(text)) dump(text, nlohmann::json::error_handler_t::strict);
    return true;
  } catch (const nlohmann::json::type_error&) {
    return false;
  }
}

}  // namespace outboxd
