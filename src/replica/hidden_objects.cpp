#include "replica/hidden_objects.hpp"

#include <fmt/core.h>

#include <optional>
#include <utility>

#include "replica/chain.hpp"

namespace outboxd {

std::int64_t purge_hidden_objects(ObjectStore& objects, const Branch& own, std::int64_t first_needed) {
  // A branch that was pruned whole is in no plain listing, so a restored box looks at all that had ended before its
  // own.
  const std::string prefix = own.parent.empty() ? own.folder() : fmt::format("{}{}-", Branch::prefix, own.lineage);
  const auto first_kept_of = [&](const Branch& branch) -> std::int64_t {
    if (branch == own) return first_needed;
    return has_object_from(objects, branch, own.start) ? 0 : own.start;
  };
  std::int64_t purged = 0;
  std::optional<Branch> current;
  std::int64_t first_kept = 0;
  for (std::optional<std::string> after = ""; after;) {
    objects.list_versions(prefix, *std::exchange(after, std::nullopt), [&](const ObjectVersions& versions) {
      const auto branch = Branch::parse(std::string_view(versions.name).substr(0, versions.name.find('/')));
      const auto name = branch ? ObjectName::parse(*branch, versions.name) : std::nullopt;
      if (!branch || !name) return true;
      if (std::exchange(current, branch) != branch) first_kept = first_kept_of(*branch);
      if (name->number >= first_kept) {
        // Past the whole folder: `0` follows `/`.
        if (prefix != branch->folder()) after = branch->text() + '0';
        return false;
      }
      if (versions.marker.empty()) return true;
      objects.purge(versions);
      ++purged;
      return true;
    });
  }
  return purged;
}

}  // namespace outboxd
