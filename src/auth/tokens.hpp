#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <unordered_map>

#include "http/router.hpp"

namespace outboxd {

class Random;
class Store;

std::string_view name_of(Scope scope);
/// Any scope that a token can have.
std::optional<Scope> parse_scope(std::string_view name);

/// What one token allows. A request that outlasts its admission keeps hold of it.
struct Grant {
  Grant(std::string name, Scope scope) : name(std::move(name)), scope(scope) {}

  const std::string name;
  const Scope scope;
  std::atomic<bool> revoked = false;
};

/// The API tokens: in the store, and in memory so that checking one reads no disk. Callable from any thread.
class Tokens {
 public:
  Tokens(Store& store, Random& random);

  /// Returns the token, which is kept nowhere. It works from now on, and survives power loss.
  std::string create(const std::string& name, Scope scope);
  /// If the store fails, the token is still refused for as long as this process runs.
  void revoke(const std::string& name);

  /// Null unless `token` is valid.
  std::shared_ptr<const Grant> find(std::string_view token) const;
  bool empty() const;

 private:
  Store& store_;
  Random& random_;
  /// Held across a change's commit, which checking a token never waits for.
  std::mutex changing_;
  mutable std::shared_mutex mutex_;
  /// By digest, so the time that a look-up takes says nothing about a token.
  std::unordered_map<std::string, std::shared_ptr<Grant>> grants_;
};

/// The routes that make and revoke tokens. They are for the data folder's owner, and are never served over TCP.
Router make_token_router(Tokens& tokens);

}  // namespace outboxd
