#include <algorithm>
#include <array>

#include "api/routes.hpp"
#include "base/crypto.hpp"
#include "base/embedded.hpp"
#include "base/text.hpp"

namespace outboxd {

EmbeddedFiles page_files();

namespace param {

const SegmentParameter file({.name = "file", .help = "The file's name"});

}  // namespace param

namespace {

/// Nothing inline and nothing from another host. Trusted types also forbid the script to parse any string as HTML.
constexpr const char* content_security_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

std::string content_type_of(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, const char*>, 6> types{{
      {".html", "text/html; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".css", "text/css; charset=utf-8"},
      {".txt", "text/plain; charset=utf-8"},
      {".svg", "image/svg+xml"},
      {".woff2", "font/woff2"},
  }};
  const auto* type = std::ranges::find_if(types, [&](const auto& each) { return name.ends_with(each.first); });
  return type == types.end() ? "application/octet-stream" : type->second;
}

Reply serve(std::string_view name) {
  const EmbeddedFiles files = page_files();
  const auto file = std::ranges::find(files, name, &EmbeddedFile::name);
  if (file == files.end()) throw Problem(code::not_found, "The page has no file " + quote(name));

  const std::string tag = '"' + hex_encode(sha256({file->content})) + '"';
  return {.body = std::string(file->content),
          .content_type = content_type_of(name),
          // The browser asks each time, so that an upgraded box never meets the page of its old version.
          .headers = {{"Cache-Control", "no-cache"},
                      {"ETag", tag},
                      {"Content-Security-Policy", content_security_policy},
                      {"X-Content-Type-Options", "nosniff"},
                      {"Referrer-Policy", "same-origin"}}};
}

}  // namespace

void add_page_routes(Router& router) {
  router.add({"GET", "/", Scope::open, {}, [](Call& /*call*/) { return serve("index.html"); }});
  router.add(
      {"GET", "/assets/{file}", Scope::open, {param::file}, [](Call& call) { return serve(call.get(param::file)); }});
}

}  // namespace outboxd
