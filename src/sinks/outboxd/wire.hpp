// What a box sends up to another, and how that one answers. `peers/peers.hpp` defines the words. Each body is a JSON
// object, packed with zstd unless it is short. Neither side minds a member that it does not know.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/codes.hpp"
#include "base/units.hpp"
#include "json/fields.hpp"
#include "json/writer.hpp"
#include "model/document.hpp"

namespace outboxd {

namespace code {
inline constexpr Code peer_conflict{409, "peer_conflict"};
inline constexpr Code peer_refused{409, "peer_refused"};
inline constexpr Code batch_overtaken{409, "batch_overtaken"};
}  // namespace code

namespace up {

/// Raised only by a change that an earlier release would misread.
inline constexpr std::int64_t protocol = 1;
/// Packed or not.
inline constexpr std::size_t body_bytes_max = 4 * mib;
inline constexpr std::size_t packed_from_bytes = 256;
inline constexpr std::size_t batch_records_max = 2000;
inline constexpr std::size_t earlier_runs_max = 16;
inline constexpr Duration report_interval_max = 1min;

/// One run of a box, from its start to its stop.
struct Caller {
  std::string lineage;
  /// Stands for the machine and the data folder.
  std::string place;
  /// Drawn for each run, and on disk before it is used.
  std::string run;
  /// Counts them.
  std::int64_t number = 0;
  /// The box's seq as the run began, and where its latest jump ended.
  Seq began{};
  Seq jumped{};
  /// The last few runs, oldest first, each with the seq at which the next began.
  std::vector<std::pair<std::string, Seq>> earlier;

  /// Throws a `Problem`.
  static Caller read(Fields fields);
  JsonText to_json() const;
};

/// What a head office has of a peer. While the mark stays and the count does not fall, it has lost nothing.
struct Standing {
  std::string mark;
  std::int64_t batches = 0;

  static Standing read(Fields fields);
  JsonText to_json() const;
};

/// Requests may arrive late or twice, and a removal leaves no version behind that could refuse them.
struct BatchOrder {
  /// Rises within a run.
  std::int64_t number = 0;
  /// No batch with a lower number is awaited any more.
  std::int64_t floor = 0;
};

/// By collection: the marks of the boxes that its records have passed through.
using Paths = std::map<std::string, std::vector<std::string>>;

/// As `[collection, id, seq, created_at, updated_at, erased_at, data]`, with times in milliseconds.
void write_document(JsonWriter& out, const Document& document);
/// Throws a `Problem` unless it has that shape. The key and the data are left to be checked.
Document read_document(JsonView row);

std::string pack(std::string body);
/// Throws a `Problem`.
JsonText unpack(std::string body, std::size_t bytes_max = body_bytes_max);

}  // namespace up
}  // namespace outboxd
