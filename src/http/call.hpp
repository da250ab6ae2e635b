#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "http/exchange.hpp"
#include "http/parameter.hpp"
#include "json/fields.hpp"
#include "json/writer.hpp"
#include "model/record.hpp"
#include "model/rights.hpp"

namespace outboxd {

namespace param {

/// Every list takes these two.
extern const IntegerParameter limit;
extern const TextParameter cursor;

}  // namespace param

/// A request that has found its route. Each accessor throws a `Problem` that names the parameter if it is ill-formed.
class Call {
 public:
  using Query = std::multimap<std::string, std::string, std::less<>>;

  /// `taken` is the route's list, and outlives the call.
  Call(Request& request, const ParameterList& taken, std::vector<std::string> segments, Query query,
       std::shared_ptr<const Rights> rights)
      : request(request),
        taken_(taken),
        segments_(std::move(segments)),
        query_(std::move(query)),
        rights_(std::move(rights)) {}

  const Rights& rights() const { return rights_ ? *rights_ : Rights::all(); }

  /// What stood at the pattern's first, second, … `{placeholder}`, decoded once.
  const std::string& segment(std::size_t index) const { return segments_.at(index); }

  /// Whether the route lists it.
  bool takes(const Parameter& parameter) const;
  /// Whether the query holds it.
  bool has(const Parameter& parameter) const { return given(parameter) != nullptr; }

  // What was given, or else the default. To ask for one that the route does not list is a bug, and throws
  // `std::logic_error` whatever the request holds.
  const std::string& get(const SegmentParameter& parameter) const;
  std::optional<std::string> get(const HeaderParameter& parameter) const;
  std::optional<std::string> get(const TextParameter& parameter) const;
  /// In the order given.
  std::vector<std::string> get(const TextsParameter& parameter) const;
  /// By what stood for the `*` at the end of the name.
  Query get(const FamilyParameter& parameter) const;
  bool get(const FlagParameter& parameter) const;
  std::optional<std::string_view> get(const ChoiceParameter& parameter) const;
  std::optional<std::int64_t> get(const IntegerParameter& parameter) const;
  std::optional<Duration> get(const DurationParameter& parameter) const;

  std::size_t limit() const;
  /// What was given to `Page::add` with the last item of the page before.
  std::optional<std::string> cursor() const;
  std::optional<std::int64_t> numeric_cursor() const;

  /// The body of an action or a destination. An empty one means `{}`.
  Fields& fields();
  JsonView body();

  Request& request;
  /// For a handler that has waited: throws if the caller's token has been revoked or has expired since.
  std::function<void()> admit_again;

 private:
  void demand_taken(const Parameter& parameter) const;
  const std::string* given(const Parameter& parameter) const;
  std::optional<std::string_view> given_or_default(const Parameter& parameter) const;

  const ParameterList& taken_;
  std::vector<std::string> segments_;
  Query query_;
  std::shared_ptr<const Rights> rights_;
  std::optional<JsonText> body_;
  std::optional<Fields> fields_;
};

Problem invalid_parameter(std::string_view name, std::string_view complaint);
Problem invalid_parameter(const Parameter& parameter, std::string_view complaint);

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
