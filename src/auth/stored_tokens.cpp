#include "auth/stored_tokens.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "base/crypto.hpp"
#include "json/writer.hpp"

namespace outboxd {
namespace {

std::string revocations_path(const DataFolder& folder) { return folder.path + "/revoked-tokens"; }

std::set<std::string> stored_revocations(Database& database) {
  std::set<std::string> digests;
  for (Rows rows = database.query("SELECT digest FROM revoked_tokens"); rows.next();) digests.insert(rows.string(0));
  return digests;
}

std::set<std::string> filed_revocations(const DataFolder& folder) {
  std::set<std::string> digests;
  const std::string path = revocations_path(folder);
  std::ifstream file(path);
  if (!file && path_exists(path)) throw storage_problem("read " + path, errno);
  for (std::string line; std::getline(file, line);) {
    if (const auto digest = base64_decode(line); digest && !digest->empty()) digests.insert(*digest);
  }
  return digests;
}

}  // namespace

std::vector<StoredToken> load_tokens(Database& database) {
  std::vector<StoredToken> tokens;
  Rows rows = database.query("SELECT name, scope, digest, created_at, allow, expires_at FROM tokens ORDER BY name");
  while (rows.next()) {
    StoredToken token{rows.string(0), rows.string(1), rows.string(2), rows.wall_time(3)};
    if (!rows.is_null(4)) {
      const JsonText rules = JsonText::parse(rows.text(4));
      for (const JsonView rule : rules.view().elements()) token.allow.push_back(rule.string());
    }
    if (!rows.is_null(5)) token.expires_at = rows.wall_time(5);
    tokens.push_back(std::move(token));
  }
  return tokens;
}

void save_token(Transaction& transaction, const StoredToken& token) {
  const auto allow = token.allow.empty() ? std::nullopt : std::optional(JsonWriter().value(token.allow).take());
  transaction.database().run("INSERT OR REPLACE INTO tokens VALUES (?, ?, ?, ?, ?, ?)", token.name, token.scope,
                             Blob{token.digest}, token.created_at, allow, token.expires_at);
}

std::set<std::string> load_revocations(Database& database, const DataFolder& folder) {
  std::set<std::string> digests = filed_revocations(folder);
  digests.merge(stored_revocations(database));
  return digests;
}

void file_stored_revocations(Database& database, const DataFolder& folder) {
  const std::set<std::string> filed = filed_revocations(folder);
  for (const std::string& digest : stored_revocations(database)) {
    if (!filed.contains(digest)) file_revocation(folder, digest);
  }
}

void save_revocation(Transaction& transaction, const std::string& digest) {
  transaction.database().run("DELETE FROM tokens WHERE digest = ?", Blob{digest});
  transaction.database().run("INSERT OR IGNORE INTO revoked_tokens VALUES (?)", Blob{digest});
}

void file_revocation(const DataFolder& folder, const std::string& digest) {
  const std::string path = revocations_path(folder);
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR));
  // The line break comes first, in case a power cut tore the line before.
  const std::string line = '\n' + base64_encode(digest);
  struct stat owner {};
  // A file of root's would lock the server's own user out.
  const bool is_open = file && stat(folder.path.c_str(), &owner) == 0 &&
                       (geteuid() != 0 || fchown(file.get(), owner.st_uid, owner.st_gid) == 0);
  if (!is_open || ::write(file.get(), line.data(), line.size()) != std::ssize(line) || fsync(file.get()) != 0) {
    throw storage_problem("write " + path, errno);
  }
  sync_path(folder.path);
}

}  // namespace outboxd
