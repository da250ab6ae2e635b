#include "auth/tokens.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/crypto.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "model/limits.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

constexpr std::size_t random_bytes = 24;
constexpr auto scope_names = std::to_array<std::string_view>({"open", "read", "write", "admin"});

bool same_terms(const StoredToken& left, const StoredToken& right) {
  return left.name == right.name && left.scope == right.scope && left.digest == right.digest &&
         left.allow == right.allow && left.expires_at == right.expires_at;
}

}  // namespace

std::string_view name_of(Scope scope) { return scope_names.at(static_cast<std::size_t>(scope)); }

std::optional<Scope> parse_scope(std::string_view name) {
  for (const Scope scope : {Scope::read, Scope::write, Scope::admin}) {
    if (name_of(scope) == name) return scope;
  }
  return std::nullopt;
}

std::string make_token(Random& random) { return "obx_" + hex_encode(random.bytes(random_bytes)); }

StoredToken read_token_terms(const std::string& name, Fields& fields) {
  check_name("token", name);
  const auto scope = fields.choice("scope", {"read", "write", "admin"});
  const auto allow = fields.strings("allow");
  if (scope.has_value() == allow.has_value()) throw fields.invalid("scope", "or allow is needed, and not both");
  if (allow) const Rights checked(name, *allow);
  return {.name = name,
          .scope = scope.value_or("write"),
          .allow = allow.value_or(std::vector<std::string>()),
          .expires_at = fields.time("expires_at")};
}

StoredToken read_file_token(const std::string& name, Fields& fields) {
  StoredToken token = read_token_terms(name, fields);
  std::string hex = to_lower(fields.required_string("digest"));
  if (hex.starts_with("sha256:")) hex.erase(0, hex.find(':') + 1);
  if (hex.size() != 64 || hex.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw fields.invalid("digest", "must be the token's SHA-256 in 64 hex digits, as outboxd token generate prints it");
  }
  for (std::size_t at = 0; at < hex.size(); at += 2)
    token.digest += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
  if (token.digest == sha256({""})) throw fields.invalid("digest", "is that of an empty token");
  token.from_file = true;
  fields.refuse_unknown();
  return token;
}

Grant::Grant(StoredToken stored)
    : token(std::move(stored)),
      scope(parse_scope(token.scope).value()),
      rights(token.allow.empty() ? Rights(token.name) : Rights(token.name, token.allow)) {}

Tokens::Tokens(Store& store, Random& random)
    : store_(store), random_(random), revocations_(load_revocations(*store.readers().for_api(), store.folder())) {
  std::vector<std::string> restored;
  for (const StoredToken& token : load_tokens(*store.readers().for_api())) {
    if (revocations_.contains(token.digest)) {
      log::info("The token {} came back with a restore, and stays revoked", token.name);
      restored.push_back(token.digest);
    } else {
      grants_[token.digest] = std::make_shared<Grant>(token);
    }
  }
  try {
    file_stored_revocations(*store.readers().for_api(), store.folder());
    if (restored.empty()) return;
    store.writer().write([&](Transaction& transaction) {
      for (const std::string& digest : restored) save_revocation(transaction, digest);
    });
  } catch (const Problem& problem) {
    log::warn("{}; until the next start, a restore may undo some revocations", problem.what());
  }
}

void Tokens::apply_file(const std::vector<StoredToken>& declared) {
  const Lock changing(changing_);
  const Lock lock(mutex_);
  std::erase_if(grants_, [&](const auto& entry) {
    Grant& grant = *entry.second;
    const auto is_same = [&](const StoredToken& token) { return same_terms(token, grant.token); };
    if (!grant.token.from_file || std::ranges::any_of(declared, is_same)) return false;
    grant.revoked = true;
    return true;
  });
  for (const StoredToken& token : declared) {
    if (revocations_.contains(token.digest)) {
      log::warn("The token {} in the configuration file was revoked on this box", token.name);
    } else if (!grants_.try_emplace(token.digest, std::make_shared<Grant>(token)).first->second->token.from_file) {
      log::warn("The token {} in the configuration file is a stored one, whose own terms hold", token.name);
    }
  }
}

std::string Tokens::create(StoredToken terms, bool ends_by_calendar) {
  const Lock changing(changing_);
  if (!named(terms.name).empty()) {
    throw Problem(code::token_exists, "There is already a token named " + quote(terms.name),
                  "Choose another name, or revoke that one first.");
  }
  if (const Lock lock(mutex_); grants_.size() >= limits::tokens_max) {
    throw Problem(code::too_many_tokens, fmt::format("There can be at most {} tokens", limits::tokens_max),
                  "Revoke those that are no longer used.");
  }
  terms.created_at = store_.clock().wall();
  if (ends_by_calendar && !store_.clock().is_believed()) {
    throw Problem(code::invalid_field, "The box's clock is wrong, so it cannot tell when that duration ends",
                  "Set the clock, or give --expires a time.");
  }
  std::string token = make_token(random_);
  terms.digest = sha256({token});
  // Not held to the free-space floor: it takes a token to get in and mend a full disk.
  store_.writer().write([&](Transaction& transaction) { save_token(transaction, terms); });
  const Lock lock(mutex_);
  grants_[terms.digest] = std::make_shared<Grant>(terms);
  return token;
}

void Tokens::revoke(const std::string& name) {
  const Lock changing(changing_);
  const auto grants = named(name);
  if (grants.empty()) {
    throw Problem(code::not_found, "There is no token named " + quote(name), "outboxd token list shows the names.");
  }
  for (const auto& grant : grants) grant->revoked = true;
  for (const auto& grant : grants) {
    const std::string& digest = grant->token.digest;
    revocations_.insert(digest);
    try {
      store_.writer().write([&](Transaction& transaction) { save_revocation(transaction, digest); });
      file_revocation(store_.folder(), digest);
    } catch (const Problem& problem) {
      throw Problem(
          problem.code, problem.what(),
          "The token would work again after the server's next start, or a restore. Mend the disk and revoke it again.");
    }
    const Lock lock(mutex_);
    grants_.erase(digest);
  }
}

std::shared_ptr<const Grant> Tokens::find(std::string_view token) const {
  const std::string digest = sha256({token});
  const Lock lock(mutex_);
  const auto found = grants_.find(digest);
  return found == grants_.end() || found->second->revoked ? nullptr : found->second;
}

bool Tokens::has_expired(const Grant& grant) const {
  const StoredToken& token = grant.token;
  if (!token.expires_at) return false;
  const BoxClock::Reading time = store_.clock().read();
  const Instant made = token.from_file ? Instant() : time.instant_of(token.created_at);
  // The last is for one that was made under a calendar far ahead.
  return time.wall >= *token.expires_at || time.timeline->had_come(*token.expires_at, made) ||
         (!token.from_file && time.age(made) > *token.expires_at - token.created_at + Timeline::noise);
}

void Tokens::save_ends() try {
  std::optional<WallTime> last_end;
  {
    const Lock lock(mutex_);
    for (const auto& [digest, grant] : grants_) {
      if (has_expired(*grant)) last_end = std::max(last_end, grant->token.expires_at);
    }
  }
  if (last_end) store_.writer().save_time_when_due(last_end);
} catch (const Problem&) {
  // A disk that takes no commit has its alert, and the next call tries again.
}

bool Tokens::empty() const {
  const Lock lock(mutex_);
  return grants_.empty();
}

std::vector<std::shared_ptr<Grant>> Tokens::named(const std::string& name) const {
  const Lock lock(mutex_);
  std::vector<std::shared_ptr<Grant>> found;
  for (const auto& [digest, grant] : grants_) {
    if (grant->token.name == name) found.push_back(grant);
  }
  return found;
}

Router make_token_router(Tokens& tokens) {
  const auto create = [&tokens](Call& call) {
    const StoredToken terms = read_token_terms(call.fields().required_string("name"), call.fields());
    const bool ends_by_calendar = call.fields().boolean("ends_by_calendar").value_or(false);
    call.fields().refuse_unknown();
    const std::string token = tokens.create(terms, ends_by_calendar);
    log::info("Made the token {} with {}", terms.name,
              terms.allow.empty() ? "the scope " + terms.scope : "narrow rights");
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
