#include "support/replica_rig.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "backup/restore.hpp"

namespace outboxd::test {
namespace {

namespace fs = std::filesystem;

class Linked final : public ObjectStore {
 public:
  Linked(Remote& remote, std::unique_ptr<ObjectStore> real) : remote_(remote), real_(std::move(real)) {}

  void put(const std::string& name, std::string_view bytes) override {
    remote_.on_put(name);
    fail_if(Remote::Link::down);
    fail_if(Remote::Link::refuses_puts);
    real_->put(name, bytes);
    ++remote_.puts;
    remote_.bytes_put += std::ssize(bytes);
    fail_if(Remote::Link::loses_answers);
  }

  void get(const std::string& name, const ByteSink& out) override { real_->get(name, out); }

  void list(const std::string& prefix, const std::string& after, const Visit& visit) override {
    fail_if(Remote::Link::down);
    real_->list(prefix, after, visit);
  }

  void remove(const std::string& name) override {
    fail_if(Remote::Link::refuses_removals);
    real_->remove(name);
  }

 private:
  void fail_if(Remote::Link link) const {
    if (remote_.link != link) return;
    ++remote_.failures;
    throw ObjectFault(ObjectFault::Kind::away, "The link is down");
  }

  Remote& remote_;
  std::unique_ptr<ObjectStore> real_;
};

std::unique_ptr<ObjectStore> open_folder(const std::string& path) {
  return open_object_store(
      {"file://" + path, path}, [] { return EgressPolicy(); }, [] { return false; });
}

}  // namespace

Contents contents_of(Database& database) {
  Contents contents;
  for (Rows tables = database.query("SELECT name FROM sqlite_schema WHERE type = 'table' AND "
                                    "name NOT IN ('change_log', 'replica_state', 'spares', 'sums')");
       tables.next();) {
    const std::string name = tables.string(0);
    // The other counters change with commits that change no row.
    const char* only = name == "counters" ? "WHERE name GLOB 'records/*' OR name GLOB 'sequence/*'" : "";
    auto& lines = contents[name];
    for (Rows rows = database.query(database.keep(fmt::format("SELECT * FROM {} {}", name, only))); rows.next();) {
      std::string& line = lines.emplace_back();
      for (const SqlValue& value : rows.row()) {
        line += fmt::format("{}:{}:{}|", static_cast<int>(value.type), value.number, value.bytes);
      }
    }
    std::ranges::sort(lines);
  }
  return contents;
}

std::unique_ptr<ObjectStore> Remote::open() { return std::make_unique<Linked>(*this, open_folder(folder.path())); }

std::unique_ptr<ObjectStore> Remote::open_directly() const { return open_folder(folder.path()); }

std::vector<std::string> Remote::files() const {
  std::vector<std::string> paths;
  for (const auto& entry : fs::recursive_directory_iterator(folder.path())) {
    if (entry.is_regular_file()) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

Contents Remote::restore(ReplicaRestoreRequest request, const DataFolder* into) {
  const TempFolder scratch;
  const DataFolder target = into != nullptr ? *into : DataFolder{scratch.path()};
  Contents contents;
  const auto fetch = [&](const std::string& path) {
    request.path = path;
    request.connections = {[this](const ObjectStore::Stop& /*stop*/) { return open_folder(folder.path()); }, 3};
    const RestoredMoment restored = fetch_database(*open_folder(folder.path()), keys, request);
    Database database(path, Database::Access::read_write);
    take_over_replica(database, restored, system_random());
    contents = contents_of(database);
  };
  outboxd::restore({.source = "replica", .folder = target, .force = true, .prepare = [](Database&) {}, .fetch = fetch});
  return contents;
}

ReplicaRig::ReplicaRig(Remote& remote, std::uint64_t seed) : Rig({}, false, seed), remote(remote) { attach(); }

void ReplicaRig::attach() {
  replicator = std::make_unique<Replicator>(*store, engine->alerts(), random, replica_settings, remote.keys,
                                            [this](const ObjectStore::Stop& /*stop*/) { return remote.open(); });
}

void ReplicaRig::sync() {
  clock.advance(replica_settings.every);
  while (replicator->ship() == 0ms) {
  }
}

void ReplicaRig::reboot(Stop how, const std::function<void()>& meanwhile) {
  replicator.reset();
  stop(how);
  if (meanwhile) meanwhile();
  start();
  attach();
}

void ReplicaRig::clone(ReplicaRig& other) {
  reboot(Stop::kill, [&] {
    remove_path(folder.path);
    other.reboot(Stop::clean, [&] { fs::copy(other.folder.path, folder.path, fs::copy_options::recursive); });
  });
}

void ReplicaRig::restore_from_replica(ReplicaRestoreRequest request) {
  reboot(Stop::kill, [&] {
    remove_path(folder.path);
    remote.restore(std::move(request), &folder);
  });
}

bool ReplicaRig::alerts(const std::string& name) {
  replicator->watch();
  return has_alert(name);
}

Problem refusal(Remote& remote, ReplicaRestoreRequest request) {
  request.offers_another = true;
  try {
    remote.restore(request);
  } catch (const Problem& problem) {
    return problem;
  }
  throw std::logic_error("It was restored");
}

WallTime last_at(ReplicaRig& rig) { return rig.replicator->status().last_at.value(); }

}  // namespace outboxd::test
