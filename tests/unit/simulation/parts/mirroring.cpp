// The box mirrors to a head office over a link that loses requests and replies, and delivers old ones again. Head
// office ends up with the box's records and their times, holds nothing that the box has erased, and never takes the box
// for two.
#include <filesystem>

#include "peers/batch.hpp"
#include "peers/holdings.hpp"
#include "peers/reports.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/records.hpp"
#include "unit/simulation/world.hpp"

namespace outboxd::test {
namespace {

const std::string name = "up";
const Rights& shop_rights() {
  static const Rights rights("shop");
  return rights;
}

class Mirroring final : public Part {
 public:
  explicit Mirroring(World& world) : Part(world) {
    // A second box costs time, and two mirrors would be reconciled on two threads, which no seed could repeat.
    if (box_.view().find_lane("index") || !world.dice.one_in(4)) return;
    office_.emplace(EngineSettings(), false, link_dice_.random().next());
    peers_.emplace(*office_->store, office_->engine->alerts());
    box_.head_office = [this](const HttpRequest& request) { return carry(request); };
    set_up();
  }

  std::vector<Action> actions() override {
    if (!office_) return {};
    return {{"the box reports", 8, [this] { report(); }},
            {"the line to head office changes", 5, [this] { is_cut_ = world_.dice.one_in(3); }},
            {"an old request reaches head office", 6, [this] { repeat(); }},
            {"head office stops", 3, [this] { restart(); }},
            {"head office is backed up or goes back", 3, [this] { go_back(); }}};
  }

  void on_start() override {
    if (!office_) return;
    reports_.emplace(*box_.store, box_.view(), box_.engine->alerts(), box_.engine->destinations().kinds(),
                     [] { return std::map<std::string, up::Address>(); });
    world_.attempt([this] { reports_->run_once(); });
  }

  void before_stop(Rig::Stop /*how*/) override { reports_.reset(); }
  void on_restore(bool is_in_place) override {
    // In another folder, nothing may tell it how far the restore before it jumped.
    may_have_jumped_short_ = may_have_jumped_short_ || world_.has_bad_clock || (has_gone_back_ && !is_in_place);
    has_gone_back_ = true;
  }

  void compare() override {
    if (!office_ || box_.view().find_lane(name)) return;
    world_.claim(false, Stake::anything(world_.books.known.highest_seq), "the mirror to head office is gone");
    set_up();
  }

  void heal() override { is_healed_ = true; }

  bool settle() override {
    if (!office_) return true;
    if (!box_.view().lane(name).paused.empty()) box_.controls().resume(name);
    report();
    if (!is_refused_) return box_.view().lane(name).reconcile_need.empty();
    // Damage may take the box's memory of its runs, and a restore may jump too short.
    const bool may_be_refused = world_.memory.has_been_harmed || may_have_jumped_short_;
    if (world_.journal.demand(may_be_refused, "head office takes the box for a second one")) peers_->forget("shop");
    return false;
  }

  void judge() override {
    if (!office_) return;
    if (box_.has_alert("mirror_ahead")) {
      world_.journal.demand(has_gone_back_ || world_.memory.has_been_harmed, "head office is ahead of a whole box");
      box_.run_until_idle();
      box_.engine->reconciler().reconcile(name, true, LostRecords::remove);
      world_.wait(1min, 2);
    }
    const auto database = office_->store->readers().for_api();
    const std::string copies = listing(*database, "shop~");
    const std::string wanted = listing(*box_.database(), "");
    world_.journal.demand(copies == wanted, "head office has\n{}where the box has\n{}", copies, wanted);
    // No comparison shows the events of a record that was deleted before it was erased.
    if (has_gone_back_ || has_office_gone_back_ || world_.memory.has_been_harmed) return;
    scan_entries(*database, Seq{}, [&](const Entry& entry) {
      return world_.journal.demand(world_.books.erased_in(entry.event.body) == nullptr,
                                   "head office still has {}, which was erased", entry.event.body);
    });
  }

 private:
  void set_up() {
    box_.engine->destinations().put(
        name, JsonView::trusted(R"({"kind":"outboxd","url":"http://hq","token":"t","collections":["people","things"],)"
                                R"("cooldown":"10s","retry":{"base":"2s","cap":"20s","max_attempts":1000}})"));
  }

  /// Also on the thread of a reconcile.
  HttpReply carry(const HttpRequest& request) {
    HttpReply lost{.failure = LinkFailure{Verdict::unavailable, "Timed out"}};
    if (is_healed_) return serve(request);
    if (request.link.url.ends_with("/batch")) sent_.push_back(request);
    if (is_cut_ || link_dice_.one_in(10)) return lost;
    const HttpReply reply = serve(request);
    return link_dice_.one_in(10) ? lost : reply;
  }

  HttpReply serve(const HttpRequest& request) try {
    const std::string& url = request.link.url;
    Store& store = *office_->store;
    const auto route = [&](Visit& visit, JsonWriter& out) {
      if (url.ends_with("/batch")) return store_batch(store, office_->engine->eraser(), visit, out);
      if (url.ends_with("/versions")) return list_versions(store, visit, out);
      return url.ends_with("/records") ? fetch_copies(store, visit, out) : peers_->take_report(visit);
    };
    HttpReply reply{.status = 200,
                    .body = peers_->answer(shop_rights(), up::unpack(request.body).view(), route).text()};
    is_refused_ = false;
    return reply;
  } catch (const Problem& problem) {
    is_refused_ = problem.is(code::peer_conflict);
    JsonWriter out;
    out.begin_object().field("code", problem.code.name).field("detail", problem.what()).end_object();
    return {.status = problem.code.status, .body = out.take()};
  }

  void report() {
    world_.journal.note("the box reports, if it is time");
    office_->clock.advance(2min);
    is_refused_ = false;
    reports_->run_once();
  }

  void repeat() {
    if (sent_.empty()) return;
    world_.journal.note("an old request reaches head office");
    serve(world_.dice.among(sent_));
  }

  void restart() {
    world_.journal.note("head office stops");
    peers_.reset();
    office_->restart(world_.any_stop());
    peers_.emplace(*office_->store, office_->engine->alerts());
  }

  void go_back() {
    const bool is_snapshot = world_.dice.one_in(2);
    world_.journal.note("head office is {}", backup_.empty() ? "backed up" : is_snapshot ? "put back" : "restored");
    peers_.reset();
    office_->stop(Rig::Stop::clean);
    const auto copy = [](const std::string& from, const std::string& to) {
      std::filesystem::remove_all(to);
      std::filesystem::copy(from, to, std::filesystem::copy_options::recursive);
    };
    if (backup_.empty()) {
      copy(office_->folder.path, backup_ = world_.new_path());
    } else {
      if (is_snapshot) {
        copy(backup_, office_->folder.path);
      } else {
        restore({backup_, office_->folder, true, office_->clock.wall(), [](Database& /*database*/) {}});
      }
      office_->disk.sync();
      backup_.clear();
      // No request outlasts that.
      sent_.clear();
      has_office_gone_back_ = true;
    }
    office_->start();
    peers_.emplace(*office_->store, office_->engine->alerts());
  }

  /// A record that is mended may have lost the time of its creation, which head office keeps.
  std::string listing(Database& database, const std::string& prefix) const {
    std::string lines;
    for (const char* collection : {"people", "things"}) {
      scan_records(database, {.collection = collection, .prefix = prefix}, [&](const Record& record) {
        lines += fmt::format("{}/{} {} {} {:.100}\n", collection, record.id.substr(prefix.size()),
                             world_.memory.has_been_harmed ? 0 : millis(record.created_at), millis(record.updated_at),
                             record.data.text());
        return true;
      });
    }
    return lines;
  }

  Box& box_ = world_.box;
  Dice link_dice_{world_.dice.random().next()};
  std::optional<Rig> office_;
  std::optional<Peers> peers_;
  std::optional<Reports> reports_;
  std::vector<HttpRequest> sent_;
  std::string backup_;
  bool is_cut_ = false;
  bool is_healed_ = false;
  bool is_refused_ = false;
  bool has_gone_back_ = false;
  bool may_have_jumped_short_ = false;
  bool has_office_gone_back_ = false;
};

const Joins<Mirroring> mirroring("mirroring");

}  // namespace
}  // namespace outboxd::test
