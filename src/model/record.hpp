#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "json/view.hpp"

namespace outboxd {

/// A position in the outbox. It only rises, and may skip. Zero lies before everything.
enum class Seq : std::int64_t {};

inline constexpr Seq seq_max{(1LL << 53) - 1};

constexpr std::int64_t number(Seq seq) { return static_cast<std::int64_t>(seq); }
constexpr Seq next(Seq seq) { return Seq{number(seq) + 1}; }
constexpr Seq previous(Seq seq) { return Seq{number(seq) - 1}; }

struct RecordKey {
  std::string collection;
  std::string id;

  /// Throws a `Problem` that names what is wrong with either part.
  static RecordKey checked(std::string collection, std::string id);
  static RecordKey of_subject(std::string_view subject);

  std::string subject() const { return collection + '/' + id; }
};

/// Where a copy of another box's record comes from.
struct Origin {
  /// The name of the peer that mirrors it here, or of the source that follows it.
  std::string source;
  /// Its seq on that box.
  Seq version{};
  /// The entry with which it came to this one.
  Seq arrived{};

  bool operator==(const Origin&) const = default;
};

struct Record {
  std::string id;
  Seq seq{};
  WallTime created_at;
  WallTime updated_at;
  JsonText data;
  /// Empty for the box's own.
  std::optional<Origin> origin;

  std::string_view source() const { return origin ? std::string_view(origin->source) : std::string_view(); }
};

/// `[A-Za-z0-9_-]{1,64}`
bool is_name(std::string_view text);

// Each throws a `Problem` that names what is wrong.
void check_name(std::string_view what, std::string_view name);
void check_collection(std::string_view collection);
void check_record_id(std::string_view id);
/// An object within the size limit.
void check_record_data(JsonView data);

}  // namespace outboxd
