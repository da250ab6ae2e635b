// An owner's answers as JSON, and the parts of a request that are no plain text. A reader passes over members that it
// does not know, so a later release may add some. It throws a `Problem` for anything else that is amiss.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "json/writer.hpp"
#include "sources/outboxd/owner.hpp"

namespace outboxd::follow {

/// How deep a record lies in an answer.
inline constexpr int wire_depth = 3;

JsonText to_json(const Changes& answer);
JsonText to_json(const Comparison& answer);
JsonText to_json(const Differences& answer);
JsonText to_json(const Erasures& answer);
JsonText to_json(const std::vector<Span>& spans);
/// 16 hex digits each.
std::string to_text(const std::vector<Digest>& digests);

Changes read_changes(JsonView json);
Comparison read_comparison(JsonView json);
Differences read_differences(JsonView json);
Erasures read_erasures(JsonView json);
/// The member `spans` of a request.
std::vector<Span> read_spans(JsonView json);
/// Empty unless `to_text` could have given it.
std::optional<std::vector<Digest>> read_digests(std::string_view text);

}  // namespace outboxd::follow
