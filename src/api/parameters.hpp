// The parameters that routes in more than one file take. Any other is declared beside its handler.
#pragma once

#include <fmt/core.h>

#include "http/parameter.hpp"
#include "model/copy_id.hpp"
#include "model/limits.hpp"

namespace outboxd::param {

inline constexpr const char* name_schema = R"({"$ref":"#/components/schemas/Name"})";

inline std::string string_schema(std::size_t bytes_max) {
  return fmt::format(R"({{"type":"string","minLength":1,"maxLength":{}}})", bytes_max);
}

inline const SegmentParameter collection({.name = "collection", .schema = name_schema});
inline const SegmentParameter name({.name = "name", .schema = name_schema});
inline const SegmentParameter record_id({.name = "id",
                                         .help = "1 to 256 bytes of UTF-8 with no control characters, and not `.` or "
                                                 "`..`. A peer's copy may have up to 368. Percent-decoded once",
                                         .schema = string_schema(copy_id_bytes_max)});
inline const SegmentParameter scheduled_key({.name = "key",
                                             .schema = R"({"$ref":"#/components/schemas/ScheduledKey"})"});

inline const ChoiceParameter order({.name = "order", .fallback = "asc", .choices = {"asc", "desc"}});
inline const TextParameter type({.name = "type", .help = "Types or patterns with `*`, between commas"});
inline const TextParameter subject({.name = "subject", .help = "Only events about this subject"});
inline const TextParameter destination({.name = "destination", .schema = name_schema});
inline const FlagParameter explain(
    {.name = "explain",
     .help = "Adds what each pending delivery waits for and, for one event, backfills and deleted destinations"});

}  // namespace outboxd::param
