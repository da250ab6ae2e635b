// The only file that includes Boost.JSON.
#include "base/json_screen.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/src.hpp>
#include <cstdint>

namespace outboxd {
namespace {

using Error = boost::json::error_code;
using Text = boost::json::string_view;

/// Stops the parser at two keys of one object that hash alike, and at a number that is not plainly in range.
class Screen {
 public:
  static constexpr std::size_t max_array_size = SIZE_MAX;
  static constexpr std::size_t max_object_size = SIZE_MAX;
  static constexpr std::size_t max_string_size = SIZE_MAX;
  static constexpr std::size_t max_key_size = SIZE_MAX;

  bool on_key_part(Text part, std::size_t /*size*/, Error& /*error*/) {
    key_.append(part);
    return true;
  }

  bool on_key(Text end, std::size_t /*size*/, Error& /*error*/) {
    hashes_.push_back(std::hash<std::string_view>()(key_.empty() ? std::string_view(end) : key_.append(end)));
    key_.clear();
    return true;
  }

  bool on_object_end(std::size_t members, Error& error) {
    const auto first = hashes_.end() - static_cast<std::ptrdiff_t>(members);
    std::sort(first, hashes_.end());
    const bool distinct = std::adjacent_find(first, hashes_.end()) == hashes_.end();
    hashes_.erase(first, hashes_.end());
    return require(distinct, error);
  }

  static bool on_double(double /*value*/, Text text, Error& error) {
    constexpr std::size_t digits_in_range = 300;
    return require(text.size() < digits_in_range && text.find_first_of("eE") == Text::npos, error);
  }

  static bool on_document_begin(Error& /*error*/) { return true; }
  static bool on_document_end(Error& /*error*/) { return true; }
  static bool on_object_begin(Error& /*error*/) { return true; }
  static bool on_array_begin(Error& /*error*/) { return true; }
  static bool on_array_end(std::size_t /*size*/, Error& /*error*/) { return true; }
  static bool on_string_part(Text /*part*/, std::size_t /*size*/, Error& /*error*/) { return true; }
  static bool on_string(Text /*end*/, std::size_t /*size*/, Error& /*error*/) { return true; }
  static bool on_number_part(Text /*part*/, Error& error) { return require(false, error); }
  static bool on_int64(std::int64_t /*value*/, Text /*text*/, Error& /*error*/) { return true; }
  static bool on_uint64(std::uint64_t /*value*/, Text /*text*/, Error& /*error*/) { return true; }
  static bool on_bool(bool /*value*/, Error& /*error*/) { return true; }
  static bool on_null(Error& /*error*/) { return true; }
  static bool on_comment_part(Text /*part*/, Error& /*error*/) { return true; }
  static bool on_comment(Text /*end*/, Error& /*error*/) { return true; }

 private:
  static bool require(bool holds, Error& error) {
    if (!holds) error = boost::json::error::syntax;
    return holds;
  }

  std::string key_;
  boost::container::small_vector<std::size_t, 32> hashes_;
};

}  // namespace

bool is_plainly_valid_json(std::string_view text, int levels_max) {
  boost::json::parse_options options;
  options.max_depth = static_cast<std::size_t>(levels_max);
  boost::json::basic_parser<Screen> parser(options);
  Error error;
  return parser.write_some(false, text.data(), text.size(), error) == text.size() && !error;
}

}  // namespace outboxd
