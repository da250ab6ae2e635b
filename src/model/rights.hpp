#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace outboxd {

enum class Right { read, create, update, remove, emit, mirror, pull };

/// Which collections and event types a caller may touch. All of them, unless it is narrow.
class Rights {
 public:
  Rights() = default;
  /// A narrow token's, from rules such as `orders:create` and `till.*:emit`. Throws a `Problem` for a bad rule.
  Rights(std::string token_name, const std::vector<std::string>& rules);
  /// Those of a token with a scope.
  explicit Rights(std::string token_name) : owner_(std::move(token_name)) {}

  /// Outlives every caller.
  static const Rights& all();

  bool is_narrow() const { return !rules_.empty(); }
  /// The token's name, under which a narrow one's keys are kept apart from anyone else's. Empty without a token.
  const std::string& owner() const { return owner_; }

  /// `name` is a collection, for `emit` an event's type, and for `pull` a destination.
  bool allows(Right right, std::string_view name) const;
  /// Throws `insufficient_scope` unless it is allowed, in words that tell nothing of what is stored.
  void demand(Right right, std::string_view name) const;
  /// Throws `insufficient_scope` if it is narrow.
  void demand_all() const;
  /// Empty if every collection may be read.
  std::optional<std::vector<std::string>> readable() const;

 private:
  struct Rule {
    std::string name;
    Right right;
  };

  std::string owner_;
  std::vector<Rule> rules_;
};

}  // namespace outboxd
