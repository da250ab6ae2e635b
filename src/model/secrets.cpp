#include "model/secrets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/crypto.hpp"
#include "base/text.hpp"

namespace outboxd {
namespace {

/// Given a secret and what is stored in its place, returns what to write.
using Rewrite =
    std::function<std::string(const std::string& path, std::string secret, std::optional<std::string> stored)>;

/// The `user:password` of a URL, as a view into it. Empty if it has none.
std::string_view credentials_of(std::string_view url) {
  const auto scheme = url.find("://");
  url.remove_prefix(scheme == std::string_view::npos ? 0 : scheme + 3);
  const auto at = url.substr(0, url.find_first_of("/?#")).rfind('@');
  return url.substr(0, at == std::string_view::npos ? 0 : at);
}

std::optional<std::string> string_of(JsonView value) {
  return value.is(JsonType::string) ? std::optional(value.string()) : std::nullopt;
}

void write_url(JsonWriter& out, const std::string& name, std::string url, JsonView stored, const Rewrite& rewrite) {
  if (const auto credentials = credentials_of(url); !credentials.empty()) {
    const std::string before(credentials_of(string_of(stored).value_or("")));
    url.replace(static_cast<std::size_t>(credentials.data() - url.data()), credentials.size(),
                rewrite(name, std::string(credentials), before.empty() ? std::nullopt : std::optional(before)));
  }
  out.value(url);
}

void write_values(JsonWriter& out, const Field& field, const std::string& path, JsonView object, JsonView stored,
                  const Rewrite& rewrite) {
  out.begin_object();
  for (const auto& [key, value] : object.members()) {
    const std::string name = key.string();
    if (value.is(JsonType::string) && (field.is_secret_key == nullptr || field.is_secret_key(name))) {
      out.field(name, rewrite(fmt::format("{}.{}", path, name), value.string(), string_of(stored[name])));
    } else {
      out.field(name, value);
    }
  }
  // Where only some keys are secrets, one that is left out is kept, like any other secret. Null removes it.
  for (const auto& [key, value] : stored.members()) {
    const std::string name = key.string();
    if (field.is_secret_key != nullptr && field.is_secret_key(name) && !object.find(name)) out.field(name, value);
  }
  out.end_object();
}

/// `prefix` is the path of the group that `fields` is, with its dot.
JsonText rewrite_secrets(const FieldList& declared, JsonView fields, JsonView stored, const Rewrite& rewrite,
                         const std::string& prefix = "") {
  JsonWriter out;
  out.begin_object();
  for (const auto& [key, value] : fields.members()) {
    const std::string name = key.string();
    const std::string path = prefix + name;
    const auto field = std::ranges::find(declared, name, &Field::name);
    const Secret secret = field == declared.end() ? Secret::none : field->secret;
    out.key(key);
    if (secret == Secret::whole && value.is(JsonType::string)) {
      out.value(rewrite(path, value.string(), string_of(stored[name])));
    } else if (secret == Secret::credentials && value.is(JsonType::string)) {
      write_url(out, path, value.string(), stored[name], rewrite);
    } else if (secret == Secret::values && value.is(JsonType::object)) {
      write_values(out, *field, path, value, stored[name], rewrite);
    } else if (field != declared.end() && field->type == FieldType::group && value.is(JsonType::object)) {
      out.value(rewrite_secrets(field->fields, value, stored[name], rewrite, path + '.'));
    } else {
      out.value(value);
    }
  }
  for (const Field& field : declared) {
    const auto kept = stored.find(field.name);
    if (field.secret == Secret::whole && kept && !fields.find(field.name)) out.field(field.name, *kept);
  }
  return out.end_object().take_json();
}

bool is_tag(std::string_view text) {
  return text.starts_with("{{") && text.size() >= 4 && text.find("}}") == text.size() - 2;
}

/// A header such as `Key abc123:{{source}}` goes out filled in, so what a receiver can echo is the text between tags.
/// A tag alone is no secret, and errors name it.
void allow_for_tags(std::vector<std::string>& values, std::string secret) {
  constexpr std::size_t telling_bytes = 8;
  if (secret.find("{{") == std::string::npos) return;
  std::erase_if(values, is_tag);
  if (secret.find("{{'") != std::string::npos) {
    std::string sent = secret;
    replace_all(sent, "{{'{{'}}", "{{");
    values.insert(values.end(), {sent, sent.substr(sent.find_first_of(" :") + 1)});
  }
  replace_all(secret, "}}", "\n");
  replace_all(secret, "{{", "\n{");
  for (const std::string_view piece : split(secret, '\n')) {
    if (piece.starts_with('{')) continue;
    for (const std::string_view word : split(piece, ' ')) {
      if (word.size() >= telling_bytes) values.emplace_back(word);
    }
  }
}

constexpr JsonView nothing = JsonView::trusted("{}");

}  // namespace

JsonText mask_secrets(const KindTraits& kind, JsonView fields) {
  return rewrite_secrets(kind.fields, fields, nothing, [](auto&&...) { return std::string(secret_mask); });
}

JsonText restore_secrets(const KindTraits& kind, JsonView spec, JsonView stored) {
  return rewrite_secrets(kind.fields, spec, stored, [](const std::string& path, std::string secret, auto before) {
    if (secret == before || secret.find(secret_mask) == std::string::npos) return secret;
    if (secret != secret_mask) {
      throw Fields(nothing).invalid(
          path, "holds the mask and more. Send the mask alone to keep the stored value, or the new value alone");
    }
    if (!before) throw Fields(nothing).invalid(path, "is masked, but there is no stored value to keep");
    return *before;
  });
}

std::vector<std::string> secret_values(const KindTraits& kind, JsonView fields) {
  std::vector<std::string> values;
  rewrite_secrets(
      kind.fields, fields, nothing, [&](const std::string& path, const std::string& secret, auto /*before*/) {
        // A receiver may echo only the token of "Bearer token", the password of "user:password", or either encoded.
        const std::string decoded = percent_decode(secret).value_or(secret);
        const std::string escaped = JsonWriter().value(secret).take();
        for (const std::string& form : {secret, decoded}) {
          values.insert(values.end(), {form, base64_encode(form), form.substr(form.find_first_of(" :") + 1)});
        }
        // Basic authentication adds the colon to a login that has no password.
        values.push_back(base64_encode(decoded + ':'));
        values.push_back(escaped.substr(1, escaped.size() - 2));
        if (path.starts_with("headers.")) allow_for_tags(values, secret);
        return secret;
      });
  // Masking every "1" would garble messages and hide nothing.
  std::erase_if(values, [](const std::string& value) { return value.size() < 4; });
  std::ranges::sort(values, std::greater(), &std::string::size);
  return values;
}

std::string make_signing_secret(Random& random) { return "whsec_" + base64_encode(random.bytes(24)); }

}  // namespace outboxd
