#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "model/kind.hpp"

namespace outboxd::test {

/// The far ends of the mirrors that are no search index. They outlive restarts.
struct MirrorServers {
  enum class Fate { works, unavailable, failed, rejected, reply_lost };

  /// Asked for each request.
  std::function<Fate()> fate = [] { return Fate::works; };
  /// Called for each document of a request that gets through, before it takes effect.
  std::function<void(const Document&)> on_document = [](const Document& /*document*/) {};
  /// Called where a `PostgresTwin` differs from `rows`.
  std::function<void(const std::string&)> on_difference = [](const std::string& /*what*/) {};

  /// Of the kind `rest`, whose URL must be `items_url`: each record's body, by subject.
  std::map<std::string, std::string> items;
  /// Of the kind `versioned`, by subject. Like PostgreSQL it can be listed and read, and keeps the newer version.
  std::map<std::string, Document> rows;
  /// That one has been changed behind the box's back, and can tell.
  bool is_suspect = false;
  int requests = 0;

  static constexpr std::string_view items_url = "http://127.0.0.1/{{collection}}/{{record_id}}";
};

/// The real one, but for the network.
std::shared_ptr<const Kind> make_local_rest_kind(MirrorServers& servers);
std::shared_ptr<const Kind> make_versioned_kind(MirrorServers& servers);

}  // namespace outboxd::test
