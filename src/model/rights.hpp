#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace outboxd {

enum class Right { read, create, update, remove, emit, pull };

/// Which collections and event types a caller may touch. All of them, unless it is narrow.
class Rights {
 public:
  Rights() = default;
  /// A narrow token's, from rules such as `orders:create` and `till.*:emit`. Throws a `Problem` for a bad rule.
  Rights(std::string token_name, const std::vector<std::string>& rules);

  /// Outlives every caller.
  static const Rights& all();

  bool is_narrow() const { return !rules_.empty(); }
  /// The narrow token's name, under which its keys are kept apart from anyone else's.
  const std::string& owner() const { return owner_; }

  /// `name` is a collection, or for `emit` an event's type, or for `pull` a destination.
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
