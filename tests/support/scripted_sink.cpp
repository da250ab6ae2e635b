#include "support/scripted_sink.hpp"

#include <set>
#include <utility>

#include "model/destination.hpp"
#include "model/mirror.hpp"

namespace outboxd::test {
namespace {

class ScriptedSink final : public Sink, public Mirror {
 public:
  ScriptedSink(Receiver& receiver, const SinkContext& context)
      : receiver_(receiver), destination_(context.destination), clock_(context.clock) {}

  SinkShape shape() const override {
    return {.batch_size = static_cast<std::size_t>(destination_.fields.view()["batch_size"].integer().value()),
            .batches_are_atomic = true};
  }

  Cancel send(std::vector<Delivery> batch, Done done) override {
    ++receiver_.sends;
    receiver_.on_send({destination_.name, std::move(batch), clock_.now(), std::move(done)});
    return [&receiver = receiver_] { ++receiver.cancels; };
  }

  Mirror* mirror() override { return destination_.traits().is_mirror ? this : nullptr; }

  void list_versions(const Visit& visit) override {
    receiver_.on_listing();
    for (const auto& [subject, version] : receiver_.documents) visit(RecordKey::of_subject(subject), version);
  }

  bool is_suspect() override { return false; }
  void clear_suspicion() override {}

 private:
  Receiver& receiver_;
  Destination destination_;
  const BoxClock& clock_;
};

class ScriptedKind final : public Kind {
 public:
  ScriptedKind(Receiver& receiver, bool is_mirror)
      : receiver_(receiver),
        traits_{
            .name = is_mirror ? "scripted_index" : "scripted",
            .is_mirror = is_mirror,
            .is_search_index = is_mirror,
            .fields = {{.name = "batch_size", .type = FieldType::integer, .fallback = "1", .least = 1, .most = 1000},
                       {.name = "replaces", .type = FieldType::boolean, .fallback = "false"}}} {}

  const KindTraits& traits() const override { return traits_; }
  bool replaces_records(JsonView settings) const override { return settings["replaces"].is_true(); }

  std::shared_ptr<Sink> make_sink(const SinkContext& context) const override {
    return std::make_shared<ScriptedSink>(receiver_, context);
  }

 private:
  Receiver& receiver_;
  KindTraits traits_;
};

}  // namespace

void Receiver::reply(const Send& send, Verdict verdict, std::optional<Duration> retry_after) {
  for (const Delivery& delivery : send.batch) {
    if (verdict != Verdict::delivered) break;
    if (delivery.event) {
      arrived[send.destination].emplace_back(delivery.event->seq, delivery.event->subject.value_or(""));
      continue;
    }
    ++document_writes;
    documents[delivery.document->key.subject()] = delivery.document->seq;
    if (!delivery.document->data) documents.erase(delivery.document->key.subject());
  }
  const std::string error(verdict == Verdict::delivered ? "" : name_of(verdict));
  send.done(std::vector(send.batch.size(),
                        Outcome{.verdict = verdict, .error = error, .retry_after = retry_after, .whole_batch = true}));
}

void Receiver::answer(std::function<Verdict(const Send&)> verdict_for) {
  on_send = [this, verdict_for = std::move(verdict_for)](const Send& send) { reply(send, verdict_for(send)); };
}

void Receiver::answer(Verdict verdict) {
  answer([verdict](const Send& /*send*/) { return verdict; });
}

void Receiver::hold() {
  on_send = [this](const Send& send) { held.push_back(send); };
}

std::vector<Seq> Receiver::seqs(const std::string& destination) {
  std::vector<Seq> result;
  for (const auto& arrival : arrived[destination]) result.push_back(arrival.first);
  return result;
}

bool Receiver::is_in_order(const std::string& destination) {
  std::set<Seq> seen;
  std::map<std::string, Seq> latest;
  for (const auto& [seq, subject] : arrived[destination]) {
    if (seen.insert(seq).second && std::exchange(latest[subject], seq) > seq) return false;
  }
  return true;
}

std::shared_ptr<const Kind> make_scripted_kind(Receiver& receiver, bool is_mirror) {
  return std::make_shared<ScriptedKind>(receiver, is_mirror);
}

}  // namespace outboxd::test
