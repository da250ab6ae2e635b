#pragma once

#include <string>
#include <string_view>

#include "sinks/templates/template.hpp"

namespace outboxd {

/// A URL whose path and query are templates. No value can change the host or climb the path. Callable from any thread.
class UrlTemplate {
 public:
  /// `url` has a scheme. Braces before its path, or in its fragment, are text. Throws as `Template` does.
  explicit UrlTemplate(std::string_view url);

  bool is_fixed() const { return path_.is_fixed() && query_.is_fixed(); }

  /// Throws `RenderError` for a path value that is empty, `.` or `..`, and for a path or query over 64 KiB.
  std::string render(EventScope event) const;

 private:
  std::string origin_;
  Template path_;
  Template query_;
  std::string fragment_;
};

}  // namespace outboxd
