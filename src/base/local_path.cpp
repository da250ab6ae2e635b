#include "base/local_path.hpp"

namespace outboxd {

std::optional<std::string> why_not_a_local_path(std::string_view path) {
  const std::string_view first = path.substr(0, path.find('/'));
  const std::string way_out = "; put ./ before it if a local name is meant";
  // The path is not quoted, since an address may hold a password.
  if (first.ends_with(':') || first.find(':', first.find('@')) != std::string_view::npos) {
    return "must be a local path, not an address" + way_out;
  }
  if (first == "~") return "must be a local path written out, since ~ is not expanded" + way_out;
  if (path == "-") return "must be a local path, not -" + way_out;
  return std::nullopt;
}

}  // namespace outboxd
