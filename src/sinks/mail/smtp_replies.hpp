#pragma once

#include <string_view>

#include "model/outcome.hpp"

namespace outboxd {

/// What the server was last asked.
enum class SmtpStep { opening, sender, recipient, data, message, ended };

/// What a reply that is not the hoped-for one means. `text` starts with the status.
///
/// It is `rejected` only where it speaks of the recipient or the message, `unavailable` where the server would say
/// the same to any mail, and else `failed`.
Outcome outcome_of_refusal(SmtpStep step, int status, std::string_view text);

/// Whether a recipient's outcome may only mean that one mail can't have so many.
bool may_be_one_too_many(const Outcome& outcome);

}  // namespace outboxd
