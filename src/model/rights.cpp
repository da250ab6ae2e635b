#include "model/rights.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/problem.hpp"
#include "base/text.hpp"
#include "model/filter.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

constexpr auto verbs =
    std::to_array<std::string_view>({"read", "create", "update", "delete", "emit", "mirror", "pull"});

Problem invalid_rules(const std::string& complaint) {
  Problem problem(
      code::invalid_field, "allow " + complaint,
      "Write COLLECTION:read, :create, :update, :delete or :mirror, TYPE_PATTERN:emit, or DESTINATION:pull.");
  problem.field = "allow";
  return problem;
}

}  // namespace

Rights::Rights(std::string token_name, const std::vector<std::string>& rules) : owner_(std::move(token_name)) {
  if (rules.empty() || rules.size() > limits::token_rules_max) {
    throw invalid_rules(fmt::format("must hold 1 to {} rules", limits::token_rules_max));
  }
  for (const std::string& rule : rules) {
    const auto parts = split(rule, ':');
    const auto* verb = parts.size() == 2 ? std::ranges::find(verbs, parts.back()) : verbs.end();
    if (verb == verbs.end()) throw invalid_rules(fmt::format("holds {}, which ends in no verb", quote(rule)));
    const Rule& added = rules_.emplace_back(Rule{std::string(parts.front()), static_cast<Right>(verb - verbs.begin())});
    if (added.right == Right::emit ? !is_type_pattern(added.name) : !is_name(added.name)) {
      throw invalid_rules(fmt::format("holds {}, which starts with no {}", quote(rule),
                                      added.right == Right::emit   ? "event type or pattern"
                                      : added.right == Right::pull ? "destination's name"
                                                                   : "collection's name"));
    }
  }
}

const Rights& Rights::all() {
  static const Rights rights;
  return rights;
}

bool Rights::allows(Right right, std::string_view name) const {
  return !is_narrow() || std::ranges::any_of(rules_, [&](const Rule& rule) {
    return rule.right == right && matches_pattern(rule.name, name);
  });
}

void Rights::demand(Right right, std::string_view name) const {
  if (allows(right, name)) return;
  const std::string_view verb = verbs.at(static_cast<std::size_t>(right));
  throw Problem(
      code::insufficient_scope, fmt::format("The token {} may not {} {}", quote(owner_), verb, quote(name)),
      fmt::format("Use a token made with --allow {}:{}.", printable(clip(name, limits::type_bytes_max)), verb));
}

void Rights::demand_all() const {
  if (!is_narrow()) return;
  throw Problem(code::insufficient_scope,
                fmt::format("The token {} is narrow, and this route is about the whole box", quote(owner_)),
                "Use a token made with --scope.");
}

std::optional<std::vector<std::string>> Rights::readable() const {
  if (!is_narrow()) return std::nullopt;
  std::vector<std::string> names;
  for (const Rule& rule : rules_) {
    if (rule.right == Right::read) names.push_back(rule.name);
  }
  return names;
}

}  // namespace outboxd
