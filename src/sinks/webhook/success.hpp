#pragma once

#include <optional>
#include <vector>

#include "model/field.hpp"
#include "model/query/where.hpp"
#include "net/http.hpp"

namespace outboxd {

/// Which of a receiver's replies count as delivered. Callable from any thread.
class SuccessRule {
 public:
  static Field declare();
  /// `success` has passed the declaration's checks, or is null for any 2xx.
  SuccessRule(JsonView success, const std::string& url);

  /// How much of a reply it needs to see.
  std::size_t reply_bytes_max() const;
  Outcome judge(HttpReply reply) const;

 private:
  /// Why a reply's body does not do, if it does not.
  std::optional<LinkFailure> fault_in_body(const HttpReply& reply) const;

  /// Empty for any 2xx.
  std::vector<std::int64_t> statuses_;
  Where where_;
  /// Anyone on the way could answer in the receiver's place, and nothing says what the receiver answers.
  bool doubts_pages_;
};

}  // namespace outboxd
