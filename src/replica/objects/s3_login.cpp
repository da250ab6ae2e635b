#include "replica/objects/s3_login.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

#include "base/files.hpp"
#include "base/units.hpp"
#include "replica/objects/fault.hpp"

namespace outboxd {
namespace {

constexpr std::size_t key_bytes_max = 256;
/// Amazon allows a request's headers no more than this in all.
constexpr std::size_t token_bytes_max = 8 * kib;
constexpr std::size_t file_bytes_max = 64 * kib;

struct FieldNames {
  std::string_view access_key;
  std::string_view secret_key;
  std::string_view session_token;
};

constexpr FieldNames in_settings{"access_key", "secret_key", "session_token"};
/// As `aws configure export-credentials` prints them.
constexpr FieldNames in_file{"AccessKeyId", "SecretAccessKey", "SessionToken"};

AwsCredentials read_credentials(Fields& fields, const FieldNames& names) {
  const auto read_text = [&](std::string_view name, std::size_t bytes_max) {
    std::string text = fields.line(name).value_or("");
    if (text.empty() && name != names.session_token) throw fields.invalid(name, "must be set for an s3:// URL");
    if (text.size() > bytes_max) throw fields.invalid(name, fmt::format("must be at most {} bytes", bytes_max));
    return text;
  };
  return {read_text(names.access_key, key_bytes_max), read_text(names.secret_key, key_bytes_max),
          read_text(names.session_token, token_bytes_max)};
}

JsonText read_json_object(const std::string& path) {
  // Opening a pipe would otherwise block for ever.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string text(file_bytes_max, '\0');
  const auto length = file ? read(file.get(), text.data(), text.size()) : -1;
  if (length < 0) throw Problem(code::storage_error, error_text(errno));
  text.resize(static_cast<std::size_t>(length));
  try {
    if (JsonText json = JsonText::parse(text); json.view().is(JsonType::object)) return json;
  } catch (const Problem&) {
    // The parser's message may quote a secret.
  }
  throw Problem(code::invalid_field, "it must be a JSON object of at most " + format_size(file_bytes_max));
}

}  // namespace

S3Login S3Login::read(Fields& table) {
  S3Login login;
  login.file_ = table.line("credentials_file").value_or("");
  if (login.file_.empty()) {
    login.given_ = read_credentials(table, in_settings);
    return login;
  }
  for (const auto name : {in_settings.access_key, in_settings.secret_key, in_settings.session_token}) {
    if (table.any(name)) throw table.invalid(name, "cannot go with credentials_file");
  }
  return login;
}

AwsCredentials S3Login::credentials() const try {
  if (file_.empty()) return given_;
  const JsonText json = read_json_object(file_);
  Fields fields(json.view(), "");
  return read_credentials(fields, in_file);
} catch (const Problem& problem) {
  // Whatever writes the file may not have run yet.
  throw ObjectFault(ObjectFault::Kind::away, fmt::format("Cannot use credentials_file {}: {}", file_, problem.what()),
                    "It must hold AccessKeyId and SecretAccessKey, and SessionToken if they are temporary.");
}

}  // namespace outboxd
