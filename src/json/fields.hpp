#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/problem.hpp"
#include "base/units.hpp"
#include "json/view.hpp"

namespace outboxd {

/// Reads the typed fields of a JSON object. A field that is absent or null gives nothing; an ill-typed one throws a
/// `Problem` that names it and never quotes its value, which may be secret.
class Fields {
 public:
  /// `path` is where the object lies, such as `retry`.
  explicit Fields(JsonView object, std::string path = {});

  /// True for a null too.
  bool has(std::string_view name) const;
  std::optional<JsonView> any(std::string_view name);
  std::optional<JsonView> object(std::string_view name);
  std::optional<std::string> string(std::string_view name);
  std::string required_string(std::string_view name);
  /// A string with no line break or control character, so fit for a header or a command.
  std::optional<std::string> line(std::string_view name);
  std::optional<std::vector<std::string>> strings(std::string_view name);
  std::optional<std::string> choice(std::string_view name, std::initializer_list<std::string_view> choices);
  std::optional<bool> boolean(std::string_view name);
  std::optional<std::int64_t> integer(std::string_view name, std::int64_t least, std::int64_t most);
  std::optional<Duration> duration(std::string_view name, Duration least = 1ms, Duration most = Duration::max());
  std::optional<std::int64_t> size(std::string_view name);
  std::optional<Rate> rate(std::string_view name);
  std::optional<WallTime> time(std::string_view name);
  /// The fields of a nested object; none if it is absent.
  Fields nested(std::string_view name);

  /// Throws if the object has a field that nobody asked for.
  void refuse_unknown() const;

  /// The problem to throw for a field that is wrong, as in `invalid("url", "must start with http://")`.
  Problem invalid(std::string_view name, std::string_view complaint) const;

 private:
  struct Member {
    std::string name;
    JsonView value;
    bool asked = false;
  };

  std::optional<JsonView> typed(std::string_view name, JsonType type, std::string_view complaint);
  template <typename Parse>
  auto parsed(std::string_view name, Parse parse, std::string_view complaint);
  std::string path_of(std::string_view name) const;

  std::string path_;
  std::vector<Member> members_;
};

}  // namespace outboxd
