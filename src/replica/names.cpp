#include "replica/names.hpp"

#include <fmt/core.h>

#include "base/crypto.hpp"
#include "base/text.hpp"

namespace outboxd {
namespace {

constexpr std::size_t id_digits = 12;
constexpr std::size_t random_digits = 6;
constexpr std::int64_t number_max = 999'999'999'999;
/// So that sums of times cannot overflow. It is in the year 10889.
constexpr std::int64_t millis_max = std::int64_t{1} << 48;
/// FAT allows a folder only some thousands of long names.
constexpr std::int64_t objects_per_folder = 1000;

std::optional<std::int64_t> parse_number(std::string_view text) {
  const auto number = parse_integer(text.substr(std::min(text.find_first_not_of('0'), text.size())));
  return number > 0 && number <= number_max ? number : std::nullopt;
}

std::optional<Duration> parse_millis(std::string_view text) {
  const auto number = parse_integer(text);
  return number && *number <= millis_max ? std::optional(Duration(*number)) : std::nullopt;
}

}  // namespace

Branch Branch::begin(std::string_view lineage, std::int64_t start, bool is_aside, Random& random) {
  return {lineage_tag(lineage), start, base32_digits(random.next(), random_digits), is_aside};
}

std::string Branch::lineage_tag(std::string_view lineage) { return hex_encode(sha256({lineage}).substr(0, 6)); }

std::optional<Branch> Branch::parse(std::string_view folder) {
  const auto parts = split(folder, '-');
  if (parts.size() < 4 || !parse_base32_digits(parts[1]) || !parse_base32_digits(parts[3])) return std::nullopt;
  const auto start = parse_number(parts[2]);
  if (!start) return std::nullopt;
  Branch branch{std::string(parts[1]), *start, std::string(parts[3]), parts.size() == 5};
  if (parts.size() == 6 && parse_base32_digits(parts[5])) branch.parent = parts[5];
  return branch.text() == folder ? std::optional(std::move(branch)) : std::nullopt;
}

std::string Branch::text() const {
  return fmt::format("{}{}-{}-{}{}{}", prefix, lineage, start, random, is_aside ? "-aside" : "",
                     parent.empty() ? "" : "-from-" + parent);
}

std::string Branch::before(std::int64_t number) const {
  return fmt::format("{}/{:09}/{:012}", text(), number / objects_per_folder, number);
}

std::uint64_t ObjectName::new_run(Random& random) {
  return random.next() % (std::uint64_t{1} << 5 * random_digits) | 1;
}

std::optional<ObjectName> ObjectName::parse(const Branch& branch, std::string_view name) {
  const auto parts = split(name.substr(name.rfind('/') + 1), '-');
  if (parts.size() != 5 && parts.size() != 7) return std::nullopt;
  const auto number = parse_number(parts[0]);
  const auto time = parse_millis(parts[1]);
  const auto id = parse_base32_digits(parts[2]);
  const auto previous = parse_base32_digits(parts[3]);
  if (!number || !time || !id || !previous) return std::nullopt;
  const auto has = [&](char flag) { return parts.back().find(flag) != std::string_view::npos; };
  ObjectName parsed{*number, WallTime(*time), *id, *previous, has('s'), has('e'), has('m'), has('d')};
  if (parts.size() == 7) {
    parsed.run = parse_base32_digits(parts[4]).value_or(0);
    parsed.instant = Instant(parse_millis(parts[5]).value_or(0ms));
    parsed.is_estimated = has('g');
    parsed.doubts_last_run = has('c');
  }
  return parsed.text(branch) == name ? std::optional(parsed) : std::nullopt;
}

std::string ObjectName::text(const Branch& branch) const {
  const std::string in_run = run == 0 ? "" : fmt::format("-{}-{}", base32_digits(run, random_digits), millis(instant));
  return fmt::format("{}-{}-{}-{}{}-r{}{}{}{}{}{}", branch.before(number), millis(time), base32_digits(id, id_digits),
                     base32_digits(previous, id_digits), in_run, starts_snapshot ? "s" : "", ends_snapshot ? "e" : "",
                     is_moment ? "m" : "", is_damaged ? "d" : "", is_estimated ? "g" : "", doubts_last_run ? "c" : "");
}

}  // namespace outboxd
