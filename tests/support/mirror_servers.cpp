#include "support/mirror_servers.hpp"

#include "model/mirror.hpp"
#include "sinks/rest/kind.hpp"
#include "sinks/rest/sink.hpp"
#include "support/postgres_twin.hpp"

namespace outboxd::test {
namespace {

using Fate = MirrorServers::Fate;

bool gets_through(Fate fate) { return fate == Fate::works || fate == Fate::reply_lost; }

int status_of(Fate fate) {
  switch (fate) {
    case Fate::works: return 200;
    case Fate::failed: return 500;
    case Fate::rejected: return 422;
    default: return 503;
  }
}

class LocalRestSink final : public RestSink {
 public:
  LocalRestSink(MirrorServers& servers, const SinkContext& context) : RestSink(context), servers_(servers) {}

  SinkShape shape() const override { return {}; }

  Cancel send(std::vector<Delivery> batch, Done done) override {
    ++servers_.requests;
    fate_ = servers_.fate();
    if (gets_through(fate_)) servers_.on_document(batch.front().document.value());
    return RestSink::send(std::move(batch), std::move(done));
  }

 private:
  Cancel carry(HttpRequest request, Courier::Judge judge, Done done) override {
    const std::string subject = request.link.url.substr(MirrorServers::items_url.find('{'));
    HttpReply reply{.status = status_of(fate_)};
    if (gets_through(fate_) && request.method == "PUT") servers_.items[subject] = request.body;
    if (gets_through(fate_) && request.method == "DELETE") {
      if (servers_.items.erase(subject) == 0 && fate_ == Fate::works) reply.status = 404;
    }
    done({judge(std::move(reply))});
    return [] {};
  }

  MirrorServers& servers_;
  Fate fate_ = Fate::works;
};

class VersionedSink final : public Sink, public Mirror {
 public:
  VersionedSink(MirrorServers& servers, const SinkContext& context)
      : servers_(servers), twin_(make_postgres_twin(servers, context)) {}

  SinkShape shape() const override { return {.batch_size = 4}; }

  Cancel send(std::vector<Delivery> batch, Done done) override {
    ++servers_.requests;
    const Fate fate = servers_.fate();
    for (const Delivery& delivery : batch) {
      if (gets_through(fate)) apply(delivery.document.value());
    }
    if (twin_ && gets_through(fate)) twin_->write(batch);
    done(std::vector(batch.size(), outcome_of(HttpReply{.status = status_of(fate)})));
    return [] {};
  }

  Mirror* mirror() override { return twin_ ? static_cast<Mirror*>(twin_.get()) : this; }

  void list_versions(const Visit& visit) override {
    for (const auto& [subject, row] : servers_.rows) visit(row.key, row.seq);
  }

  std::vector<Document> fetch(const std::vector<RecordKey>& keys) override {
    std::vector<Document> found;
    found.reserve(keys.size());
    for (const RecordKey& key : keys) found.push_back(servers_.rows.at(key.subject()));
    return found;
  }

  bool is_suspect() override { return servers_.is_suspect; }
  void clear_suspicion() override { servers_.is_suspect = false; }

 private:
  void apply(const Document& document) {
    const std::string subject = document.key.subject();
    const auto held = servers_.rows.find(subject);
    if (held != servers_.rows.end() && !document.replaces(held->second.seq)) return;
    servers_.on_document(document);
    servers_.rows.erase(subject);
    if (document.data) servers_.rows.emplace(subject, document);
  }

  MirrorServers& servers_;
  std::unique_ptr<PostgresTwin> twin_;
};

class VersionedKind final : public Kind {
 public:
  explicit VersionedKind(MirrorServers& servers) : servers_(servers) {}

  const KindTraits& traits() const override { return traits_; }

  std::shared_ptr<Sink> make_sink(const SinkContext& context) const override {
    return std::make_shared<VersionedSink>(servers_, context);
  }

 private:
  MirrorServers& servers_;
  KindTraits traits_{.name = "versioned", .is_mirror = true};
};

}  // namespace

std::shared_ptr<const Kind> make_local_rest_kind(MirrorServers& servers) {
  return make_rest_kind(
      [&servers](const SinkContext& context) { return std::make_shared<LocalRestSink>(servers, context); });
}

std::shared_ptr<const Kind> make_versioned_kind(MirrorServers& servers) {
  return std::make_shared<VersionedKind>(servers);
}

}  // namespace outboxd::test
