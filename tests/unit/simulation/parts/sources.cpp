// A provider posts to inboxes. Each message that is answered yes becomes a record once, or is kept until it does.
#include "sources/sources.hpp"

#include <algorithm>

#include "base/crypto.hpp"
#include "monitoring/alerts.hpp"
#include "sources/source_limits.hpp"
#include "sources/webhook/kind.hpp"
#include "unit/simulation/world.hpp"

namespace outboxd::test {
namespace {

/// Each is named as its collection. Things are stored under their messages' ids, and people replace one another.
const std::map<std::string, std::string> specs{
    {"things", R"({"kind":"webhook","verify":"standard","secret":"whsec_a2V5","collection":"things"})"},
    {"people",
     R"({"kind":"webhook","verify":"standard","secret":"whsec_a2V5","collection":"people","id":"{{group}}"})"}};

std::string digest_of(const Posted& message) { return message_digest(message.source, message.id); }

class SignedPost final : public outboxd::Request {
 public:
  SignedPost(const std::string& id, std::string body, WallTime at, std::string_view key) : body_(std::move(body)) {
    const std::string time = std::to_string(millis(at) / 1000);
    headers_ = {{"webhook-id", id},
                {"webhook-timestamp", time},
                {"webhook-signature", "v1," + base64_encode(Hmac(key).sign({id, ".", time, ".", body_}))}};
  }

  std::string_view method() const override { return "POST"; }
  std::string_view target() const override { return "/"; }
  const Query& query() const override { return query_; }
  std::optional<std::string> header(const char* name) const override {
    return headers_.contains(name) ? std::optional(headers_.at(name)) : std::nullopt;
  }
  void stream_body(std::size_t /*most*/, Code /*code*/, std::string_view /*what*/, const Take& take) override {
    take(body_);
  }
  std::string read_body(std::size_t /*most*/, Code /*code*/, std::string_view /*what*/) override { return body_; }

 private:
  std::string body_;
  std::map<std::string, std::string> headers_;
  Query query_;
};

class Inboxes final : public Part {
 public:
  explicit Inboxes(World& world) : Part(world) {
    open();
    for (const auto& [name, spec] : specs) sources_->put(name, JsonView::trusted(spec));
  }

  std::vector<Action> actions() override {
    return {{"post", 25, [this] { post_some(); }},       {"forge a post", 2, [this] { forge(); }},
            {"retry messages", 12, [this] { retry(); }}, {"discard a message", 2, [this] { discard(); }},
            {"forget repeats", 4, [this] { sweep(); }},  {"review sources", 4, [this] { sources_->review(); }}};
  }

  void on_start() override {
    world_.attempt([&] { open(); });
    const auto cut_off = std::exchange(unanswered_, std::nullopt);
    if (!cut_off) return;
    if (is_seen(digest_of(cut_off->message))) return enter(*cut_off);
    world_.journal.demand(std::exchange(due_, {}).size() == (cut_off->result == "stored" ? 1U : 0U),
                          "a message was stored, and would not be known again");
  }

  void before_stop(Rig::Stop /*how*/) override { sources_.reset(); }

  bool explain(const Entry& entry) override {
    const Event& event = entry.event;
    if (due_.empty() || event.subject != due_.front().subject) return false;
    const Posted message = due_.front();
    due_.erase(due_.begin());
    world_.journal.demand(event.data().text() == message.value.text(), "a source made {}", event.data().text());
    books_.put(entry.seq,
               world_.begin_event(entry.seq, std::string(event.id()), message.subject, {began_, world_.calendar.mark()},
                                  fmt::format("message {}", world_.application.new_version())),
               message.value);
    for (Posted& later : books_.failed) {
      if (is_retrying_ && later.subject == message.subject && later.value.version > message.value.version) {
        later.after = entry.seq;
      }
    }
    return true;
  }

  void compare() override {
    compare_settings();
    compare_failed();
    std::erase_if(books_.heard, [&](const auto& each) {
      return !world_.claim(is_seen(each.first), Stake::anything({}), "a repeat would not be known");
    });
    // Damage may also undo a sweep or a discard, after which a message passes for a repeat a little longer.
    for (const std::string& digest : ever_heard_) {
      if (books_.heard.contains(digest) || !is_seen(digest)) continue;
      world_.journal.demand(world_.memory.has_been_harmed, "a message that never came would pass for a repeat");
      world_.box.store->writer().write([&](Transaction& transaction) { forget_seen(transaction.database(), digest); });
    }
  }

  bool settle() override {
    const Seq before = books_.read_through;
    sweep();
    compare_failed();
    retry();
    sources_->review();
    return books_.read_through == before;
  }

  void judge() override {
    sources_->review();
    world_.journal.demand(world_.box.has_alert("source_failing") != books_.failed.empty(), "source_failing is wrong");
  }

 private:
  struct Foreseen {
    Posted message;
    std::string result;
  };

  void open() {
    sources_.emplace(*world_.box.store, world_.box.random, SourceKinds{make_webhook_source_kind()},
                     world_.box.engine->alerts(),
                     [this](Seq notice) { world_.box.engine->eraser().withdraw_through(notice); });
  }

  /// Otherwise the model could not say what a message should find.
  bool is_certain() const { return !world_.is_in_doubt() && !unanswered_; }

  bool is_seen(const std::string& digest) {
    return world_.box.database()->integer("SELECT 1 FROM seen_messages WHERE digest = ?", Blob{digest}).has_value();
  }

  bool is_refused(const Posted& message, const std::map<std::string, Stored>& records) const {
    return message.value.email && books_.rules_for(message.subject).is_unique &&
           std::ranges::any_of(records, [&](const auto& other) {
             return other.first.starts_with(message.source) && other.first != message.subject &&
                    other.second.value.email == message.value.email;
           });
  }

  /// Its id is often one that has come before, and its body never is.
  Posted draw_message() {
    Posted message{dice_.among(specs).first, std::to_string(dice_.below(16))};
    message.value = {world_.application.new_version(), dice_.one_in(2), dice_.below(3), dice_.below(4)};
    const bool replaces = message.source == "people";
    message.subject = message.source + '/' + (replaces ? std::to_string(message.value.group) : message.id);
    message.after = world_.box.store->writer().last_seq();
    return message;
  }

  std::string send(const Posted& message, std::string_view key) {
    SignedPost request(message.id, message.value.text(), world_.calendar.truth(), key);
    std::string result;
    try {
      result = JsonView::trusted(sources_->answer(message.source, request).body)["result"].string();
    } catch (const Problem& problem) {
      result = problem.code.name;
    }
    world_.journal.note("post {} for {} v{}: {}", message.id, message.subject, message.value.version, result);
    return result;
  }

  void post_some() {
    for (auto count = 1 + dice_.below(4); count > 0 && !world_.journal.has_fault(); --count) post();
  }

  void post() {
    if (!is_certain()) return;
    Box& box = world_.box;
    Foreseen post{draw_message(), "stored"};
    const Posted& message = post.message;
    const bool is_heard = books_.heard.contains(digest_of(message));
    if (is_heard || (message.source == "things" && books_.records.contains(message.subject))) {
      post.result = "repeat";
    } else if (is_refused(message, books_.records)) {
      post.result = "kept";
    }
    began_ = world_.calendar.truth();
    const bool is_clock_off = std::chrono::abs(box.store->clock().wall() - began_) > 299s;
    const std::string result = send(message, "key");
    const bool is_cut_off = box.is_dying && result == "writes_refused";
    if (result != post.result && !is_cut_off) {
      const bool is_full = box.is_full() || box.store->disk().below_floor();
      world_.journal.demand(result == "writes_refused"
                                ? is_full
                                : is_clock_off && (result == "invalid_signature" || result == "overloaded"),
                            "a post gave {}, and not {}", result, post.result);
      return;
    }
    if (is_heard) return;
    if (post.result == "stored") due_ = {message};
    if (is_cut_off) {
      unanswered_ = post;
    } else {
      enter(post);
    }
  }

  void enter(const Foreseen& post) {
    books_.heard[*ever_heard_.insert(digest_of(post.message)).first] = {began_, world_.calendar.mark()};
    if (post.result == "kept") books_.failed.push_back(post.message);
    demand_records();
  }

  void demand_records() {
    world_.read_outbox();
    world_.journal.demand(std::exchange(due_, {}).empty(), "a message did not become its record");
  }

  void forge() {
    if (!is_certain()) return;
    world_.journal.demand(send(draw_message(), "other") == "invalid_signature", "a forged post was not refused");
  }

  /// Only people have a rule that can refuse a message.
  void retry() {
    if (!is_certain() || world_.box.is_dying) return;
    auto records = books_.records;
    std::set<std::string> rewritten;
    std::vector<Posted> stored;
    std::vector<Posted> left;
    for (const Posted& message : books_.failed) {
      const bool is_superseded =
          message.is_outdated || (records.contains(message.subject) && !rewritten.contains(message.subject) &&
                                  books_.version_of(message.subject) > message.after);
      if (!is_superseded && is_refused(message, records)) {
        left.push_back(message);
      } else if (!is_superseded) {
        records[*rewritten.insert(message.subject).first].value = message.value;
        stored.push_back(message);
      }
    }
    world_.journal.note("retry: {} to be stored, {} to stay", stored.size(), left.size());
    began_ = world_.calendar.truth();
    const Retried retried = sources_->retry("people", {});
    world_.journal.demand(retried.stored == std::ssize(stored), "a retry stored {}", retried.stored);
    due_ = std::move(stored);
    books_.failed = std::move(left);
    is_retrying_ = true;
    demand_records();
    is_retrying_ = false;
    compare_failed();
  }

  void discard() {
    if (!is_certain() || world_.box.is_dying || books_.failed.empty()) return;
    const Posted oldest = books_.failed.front();
    world_.journal.note("discard the message v{}", oldest.value.version);
    const std::int64_t id = choose_failed(*world_.box.database(), oldest.source, {}).at(0);
    sources_->discard(oldest.source, {.through = id});
    books_.failed.erase(books_.failed.begin());
    books_.heard.erase(digest_of(oldest));
  }

  void sweep() {
    if (!is_certain() || world_.box.is_dying) return;
    world_.journal.note("forget repeats");
    SeenSweep(*world_.box.store).run_once();
    std::erase_if(books_.heard, [&](const auto& each) {
      const bool is_known = is_seen(each.first);
      const auto& [earliest, latest] = each.second;
      world_.journal.demand(is_known ? !world_.calendar.must_have_passed(latest + 1s, limits::repeats_known_for)
                                     : world_.calendar.may_have_passed(earliest, limits::repeats_known_for),
                            "a message is {}", is_known ? "never forgotten" : "forgotten early");
      return !is_known;
    });
  }

  /// Where they are lost or in doubt, an operator gives them again.
  void compare_settings() {
    open();
    const std::vector<SourceSetup> setups = sources_->list();
    for (const auto& [name, spec] : specs) {
      const JsonText wanted = Source::read(name, JsonView::trusted(spec), sources_->kinds()).spec();
      const bool is_same = std::ranges::any_of(
          setups, [&](const SourceSetup& setup) { return setup.source.spec() == wanted && setup.paused.empty(); });
      if (world_.claim(is_same, Stake::anything({}), "the source {} has changed", name)) continue;
      sources_->put(name, wanted.view());
      sources_->set_paused(name, false);
    }
  }

  /// None is altered or invented. One that is back after a loss is discarded.
  void compare_failed() {
    std::set<std::string> bodies;
    for (const auto& [name, spec] : specs) {
      const std::vector<std::int64_t> ids = choose_failed(*world_.box.database(), name, {});
      for (const std::int64_t id : ids) {
        const std::string body = find_failed(*world_.box.database(), id).value().message.body;
        const auto is_it = [&](const Posted& message) { return message.value.text() == body; };
        if (world_.claim(std::ranges::any_of(books_.failed, is_it), Stake::anything({}), "{} is kept in vain", body)) {
          bodies.insert(body);
        } else {
          sources_->discard(name, {.ids = {{id}}});
        }
      }
    }
    std::erase_if(books_.failed, [&](const Posted& message) {
      return !world_.claim(bodies.contains(message.value.text()), Stake::anything({}), "the failed message v{} is lost",
                           message.value.version);
    });
  }

  Dice& dice_ = world_.dice;
  Books& books_ = world_.books;
  std::optional<Sources> sources_;
  /// The messages whose events are to come next, and when they were sent or retried.
  std::vector<Posted> due_;
  WallTime began_;
  bool is_retrying_ = false;
  /// The power went before its reply.
  std::optional<Foreseen> unanswered_;
  std::set<std::string> ever_heard_;
};

const Joins<Inboxes> inboxes("sources");

}  // namespace
}  // namespace outboxd::test
