#include "auth/tokens.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/crypto.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "domain/limits.hpp"
#include "store/store.hpp"
#include "store/tokens.hpp"

namespace outboxd {
namespace {

constexpr std::size_t random_bytes = 24;
constexpr auto scope_names = std::to_array<std::string_view>({"open", "read", "write", "admin"});

auto named(const std::string& name) {
  return [&name](const auto& entry) { return entry.second->name == name; };
}

}  // namespace

std::string_view name_of(Scope scope) { return scope_names.at(static_cast<std::size_t>(scope)); }

std::optional<Scope> parse_scope(std::string_view name) {
  for (const Scope scope : {Scope::read, Scope::write, Scope::admin}) {
    if (name_of(scope) == name) return scope;
  }
  return std::nullopt;
}

Tokens::Tokens(Store& store, Random& random) : store_(store), random_(random) {
  for (const StoredToken& token : load_tokens(*store.readers().for_api())) {
    grants_[token.digest] = std::make_shared<Grant>(token.name, parse_scope(token.scope).value());
  }
}

std::string Tokens::create(const std::string& name, Scope scope) {
  check_name("token", name);
  const std::lock_guard changing(changing_);
  if (std::ranges::any_of(grants_, named(name))) {
    throw Problem(code::token_exists, "There is already a token named " + quote(name),
                  "Choose another name, or revoke that one first.");
  }
  if (grants_.size() >= limits::tokens_max) {
    throw Problem(code::too_many_tokens, fmt::format("There can be at most {} tokens", limits::tokens_max),
                  "Revoke those that are no longer used.");
  }
  std::string token = "obx_" + hex_encode(random_.bytes(random_bytes));
  const std::string digest = sha256({token});
  // Not held to the free-space floor: it takes a token to get in and mend a full disk.
  store_.writer().write([&](Transaction& transaction) {
    save_token(transaction, {name, std::string(name_of(scope)), digest, transaction.wall()});
  });
  const std::lock_guard lock(mutex_);
  grants_[digest] = std::make_shared<Grant>(name, scope);
  return token;
}

void Tokens::revoke(const std::string& name) {
  const std::lock_guard changing(changing_);
  const auto found = std::ranges::find_if(grants_, named(name));
  if (found == grants_.end()) {
    throw Problem(code::not_found, "There is no token named " + quote(name), "outboxd token list shows the names.");
  }
  found->second->revoked = true;
  try {
    store_.writer().write([&](Transaction& transaction) { delete_token(transaction, name); });
  } catch (const Problem& problem) {
    throw Problem(problem.code, problem.what(),
                  "The token would work again after the server's next start. Mend the disk and revoke it again.");
  }
  const std::lock_guard lock(mutex_);
  grants_.erase(found);
}

std::shared_ptr<const Grant> Tokens::find(std::string_view token) const {
  const std::string digest = sha256({token});
  const std::shared_lock lock(mutex_);
  const auto found = grants_.find(digest);
  return found == grants_.end() || found->second->revoked ? nullptr : found->second;
}

bool Tokens::empty() const {
  const std::shared_lock lock(mutex_);
  return grants_.empty();
}

Router make_token_router(Tokens& tokens) {
  const auto create = [&tokens](Call& call) {
    const std::string name = call.fields().required_string("name");
    const auto scope = parse_scope(call.fields().required_string("scope"));
    if (!scope) throw call.fields().invalid("scope", "must be read, write or admin");
    const std::string token = tokens.create(name, *scope);
    log::info("Made the token {} with the scope {}", name, name_of(*scope));
    return Reply::json(json_object("token", token), 201);
  };
  const auto revoke = [&tokens](Call& call) {
    tokens.revoke(call.segment(0));
    log::info("Revoked the token {}", call.segment(0));
    return Reply{.body = "{}"};
  };
  Router router;
  router.add({"POST", "/tokens", Scope::admin, {}, create});
  router.add({"DELETE", "/tokens/{name}", Scope::admin, {}, revoke});
  return router;
}

}  // namespace outboxd
