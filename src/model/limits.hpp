#pragma once

#include <cstddef>

#include "base/time.hpp"
#include "base/units.hpp"

/// Every fixed limit that a user can meet.
namespace outboxd::limits {

inline constexpr std::size_t name_bytes_max = 64;
/// The box's own name.
inline constexpr std::size_t source_bytes_max = 128;
inline constexpr std::size_t type_bytes_max = 256;
inline constexpr std::size_t id_bytes_max = 256;
inline constexpr std::size_t subject_bytes_max = 512;
inline constexpr std::size_t record_bytes_max = mib;
inline constexpr std::size_t transaction_ops_max = 1000;
inline constexpr std::size_t transaction_bytes_max = 16 * mib;
/// Of records and their events' data together.
inline constexpr std::size_t transaction_written_bytes_max = 64 * mib;
inline constexpr std::size_t idempotency_key_bytes_max = 256;
/// Of a destination, or a scheduled event.
inline constexpr Duration delay_max = 3650 * 24h;

inline constexpr std::int64_t page_items_default = 100;
inline constexpr std::int64_t page_items_max = 1000;
/// A page ends early, with a cursor, once it is this large.
inline constexpr std::size_t page_bytes_max = 4 * mib;

/// In one `where` of a list.
inline constexpr std::size_t conditions_max = 256;
/// In a sort, an index, or one parameter of an aggregate.
inline constexpr std::size_t query_fields_max = 8;
/// Only this much of a string, or so many digits of a number, decide its place in a sort.
inline constexpr std::size_t key_value_bytes_max = 256;
inline constexpr std::int64_t decimal_places_max = 400;
inline constexpr std::size_t groups_max = 10'000;
/// Of those that have settings.
inline constexpr std::size_t collections_max = 256;
/// In a collection's `indexes`, and again in its `unique`.
inline constexpr std::size_t collection_indexes_max = 16;
inline constexpr std::int64_t sequence_max = 9'999'999'999;

inline constexpr std::size_t waiters_max = 64;
inline constexpr Duration wait_max = 30s;
inline constexpr int connections_max = 512;
/// The request line and all headers.
inline constexpr std::size_t request_head_bytes_max = 32 * kib;
inline constexpr int streams_max = 32;
/// Shared by the request bodies that are in memory at once.
inline constexpr std::size_t body_budget_bytes = 32 * mib;
/// Shared by the replies that are in memory at once.
inline constexpr std::size_t reply_budget_bytes = 32 * mib;
/// For a destination, and for the body of any action.
inline constexpr std::size_t action_bytes_max = 256 * kib;
inline constexpr std::size_t tokens_max = 2000;
inline constexpr std::size_t token_rules_max = 100;

inline constexpr std::size_t import_bytes_max = 4 * gib;
/// A row as it is written, which may be roomier than its record.
inline constexpr std::size_t import_row_bytes_max = 2 * record_bytes_max;
inline constexpr std::size_t import_columns_max = 16384;
/// A CSV file's header lies within this much of its start.
inline constexpr std::size_t import_header_bytes_max = 256 * kib;
/// Listed in a reply. An import that skips bad rows counts the rest, and any other stops looking.
inline constexpr std::size_t import_errors_max = 100;
inline constexpr int imports_max = 8;

inline constexpr std::size_t search_bytes_max = 512;
inline constexpr Duration search_time_max = 10s;

inline constexpr std::size_t destinations_max = 256;
inline constexpr std::int64_t concurrency_max = 256;
inline constexpr std::int64_t batch_size_max = 1000;
inline constexpr std::int64_t attempts_max = 1'000'000;
inline constexpr Duration timeout_max = 10min;
inline constexpr Duration snooze_max = 10h;
inline constexpr std::size_t reply_bytes_max = 64 * kib;
inline constexpr std::size_t excerpt_bytes_max = 512;
/// What a webhook's `body` template may render to.
inline constexpr std::size_t webhook_rendered_bytes_max = 16 * mib;
inline constexpr Duration shutdown_grace = 10s;

/// Of one destination that is pulled: how many events may be leased at once, and so how many one request may name.
inline constexpr std::int64_t leases_max = 1000;
inline constexpr Duration lease_max = 12h;
inline constexpr Duration receive_wait_max = 1min;
/// Of all destinations together. One that has no waiting worker may always have one.
inline constexpr std::size_t waiting_workers_max = 128;
/// A worker is given no more events at once when they have come to this.
inline constexpr std::size_t receive_bytes_max = mib;

inline constexpr std::size_t mail_recipients_max = 50;
inline constexpr std::size_t mail_template_bytes_max = 128 * kib;
inline constexpr int mail_sections_deep_max = 16;
/// How many of `#` and `^` a template may hold.
inline constexpr int mail_section_marks_max = 4000;
/// Tags, words and turns of a loop, in one rendering.
inline constexpr std::size_t mail_template_steps_max = 1'000'000;
/// What one template may render to.
inline constexpr std::size_t mail_part_bytes_max = 4 * mib;
/// A longer subject is cut.
inline constexpr std::size_t mail_subject_bytes_max = 4 * kib;

}  // namespace outboxd::limits
