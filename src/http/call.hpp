#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "http/exchange.hpp"
#include "json/fields.hpp"
#include "json/writer.hpp"
#include "model/record.hpp"
#include "model/rights.hpp"

namespace outboxd {

/// A request that has found its route. Each accessor throws a `Problem` that names the parameter if it is ill-formed.
class Call {
 public:
  using Query = std::multimap<std::string, std::string, std::less<>>;

  Call(Request& request, std::vector<std::string> segments, Query query, std::shared_ptr<const Rights> rights = {})
      : request(request), segments_(std::move(segments)), query_(std::move(query)), rights_(std::move(rights)) {}

  const Rights& rights() const { return rights_ ? *rights_ : Rights::all(); }

  /// What stood at the pattern's first, second, … `{placeholder}`, decoded once.
  const std::string& segment(std::size_t index) const { return segments_.at(index); }

  const Query& query() const { return query_; }
  std::optional<std::string> text(std::string_view name) const;
  /// Every value of a repeatable parameter, in order.
  std::vector<std::string> texts(std::string_view name) const;
  std::optional<std::string> choice(std::string_view name, std::initializer_list<std::string_view> choices) const;
  std::optional<std::int64_t> integer(std::string_view name, std::int64_t least, std::int64_t most) const;
  std::optional<Seq> seq(std::string_view name) const;
  bool is_descending() const { return choice("order", {"asc", "desc"}) == "desc"; }

  std::size_t limit() const;
  /// What was given to `Page::add` with the last item of the page before.
  std::optional<std::string> cursor() const;
  std::optional<std::int64_t> numeric_cursor() const;

  /// The body of an action or a destination. An empty one means `{}`.
  Fields& fields();
  JsonView body();

  Request& request;

 private:
  std::vector<std::string> segments_;
  Query query_;
  std::shared_ptr<const Rights> rights_;
  std::optional<JsonText> body_;
  std::optional<Fields> fields_;
};

Problem invalid_parameter(std::string_view name, std::string_view complaint);

/// A list of ids, no longer than a page.
std::optional<std::vector<std::string>> read_ids(Fields& fields, std::string_view name);

/// Builds `{"items":[…],"next_cursor":…}`, bounded in items and in bytes.
class Page {
 public:
  /// Of `call.limit()` items. It takes room in the replies' budget as it grows.
  explicit Page(const Call& call);
  /// For a few small items.
  explicit Page(std::size_t limit);

  /// Where to write one more item, after which a next page would start at `position`. Null if the page is full, in
  /// which case there is a next page.
  JsonWriter* add(std::string position);
  bool has_next() const { return has_next_; }
  /// Takes room in the budget now, for items of so many bytes that are held elsewhere.
  void make_room(std::size_t item_bytes);
  Reply reply();

 private:
  Request* request_ = nullptr;
  JsonWriter out_;
  std::size_t room_;
  std::string position_;
  bool has_next_ = false;
};

}  // namespace outboxd
