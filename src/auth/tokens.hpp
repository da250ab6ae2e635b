#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "auth/stored_tokens.hpp"
#include "base/mutex.hpp"
#include "http/router.hpp"

namespace outboxd {

class Random;
class Store;

std::string_view name_of(Scope scope);
/// Any scope that a token can have.
std::optional<Scope> parse_scope(std::string_view name);

std::string make_token(Random& random);
/// Reads `scope` or `allow`, and `expires_at`. Throws a `Problem` that names the field at fault.
StoredToken read_token_terms(const std::string& name, Fields& fields);
/// The same, and `digest`: a table under the file's `[tokens]`.
StoredToken read_file_token(const std::string& name, Fields& fields);

/// What one token allows. A request that outlasts its admission keeps hold of it.
struct Grant {
  explicit Grant(StoredToken stored);

  const StoredToken token;
  const Scope scope;
  const Rights rights;
  std::atomic<bool> revoked = false;
};

/// The API tokens: in the store, and in memory so that checking one reads no disk. Callable from any thread.
class Tokens {
 public:
  Tokens(Store& store, Random& random);

  /// Replaces the tokens that the configuration file declares. One that was revoked stays so.
  void apply_file(const std::vector<StoredToken>& declared) EXCLUDES(changing_, mutex_);
  /// Returns the token, which is kept nowhere. It works from now on, and survives power loss. `ends_by_calendar`
  /// says that its end was reckoned from what the calendar shows, which must then be believed.
  std::string create(StoredToken terms, bool ends_by_calendar = false) EXCLUDES(changing_, mutex_);
  /// If the store fails, the token is still refused for as long as this process runs.
  void revoke(const std::string& name) EXCLUDES(changing_, mutex_);

  /// Null if `token` is unknown or revoked.
  std::shared_ptr<const Grant> find(std::string_view token) const EXCLUDES(mutex_);
  /// It ends as soon as the box's time says so, without waiting for that to settle.
  bool has_expired(const Grant& grant) const;
  /// Saves the time once a token has ended, so that no later calendar revives it. Never throws.
  void save_ends() EXCLUDES(mutex_);
  bool empty() const EXCLUDES(mutex_);

 private:
  std::vector<std::shared_ptr<Grant>> named(const std::string& name) const EXCLUDES(mutex_);

  Store& store_;
  Random& random_;
  /// Held across a change's commit, which checking a token never waits for.
  Mutex changing_;
  std::set<std::string> revocations_ GUARDED_BY(changing_);
  mutable Mutex mutex_;
  /// By digest, so the time that a look-up takes says nothing about a token.
  std::unordered_map<std::string, std::shared_ptr<Grant>> grants_ GUARDED_BY(mutex_);
};

/// The routes that make and revoke tokens. They are for the data folder's owner, and are never served over TCP.
Router make_token_router(Tokens& tokens);

}  // namespace outboxd
