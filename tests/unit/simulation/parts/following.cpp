// A shop follows the box over a link that breaks. Whenever it has caught up, its copy equals the box's records, and it
// holds nothing that the box has erased.
#include <filesystem>

#include "sources/outboxd/kind.hpp"
#include "sources/outboxd/local_owner.hpp"
#include "sources/outboxd/wire.hpp"
#include "sources/sources.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/records.hpp"
#include "unit/simulation/world.hpp"

namespace outboxd::test {
namespace {

constexpr int steps_to_catch_up = 2000;

class BreakingLink final : public follow::Owner {
 public:
  BreakingLink(World& world, const bool& breaks) : world_(world), breaks_(breaks) {}

  follow::Changes changes(const follow::ChangesAsked& asked) override {
    return follow::read_changes(to_json(owner().changes(asked)).view());
  }
  follow::Comparison compare(const follow::Stretch& stretch, const std::vector<follow::Span>& spans) override {
    return follow::read_comparison(to_json(owner().compare(stretch, spans)).view());
  }
  follow::Differences differences(const follow::Stretch& stretch, const std::string& through,
                                  const std::vector<follow::Digest>& held) override {
    return follow::read_differences(to_json(owner().differences(stretch, through, held)).view());
  }
  follow::Erasures erased(const std::string& collection, const std::vector<std::string>& ids, Seq after) override {
    return follow::read_erasures(to_json(owner().erased(collection, ids, after)).view());
  }

 private:
  follow::LocalOwner owner() {
    if (breaks_ && world_.dice.one_in(4)) throw std::runtime_error("the link is cut");
    return follow::LocalOwner(*world_.box.store, world_.dice.one_of<std::size_t>({1, 1000, 1'000'000}));
  }

  World& world_;
  const bool& breaks_;
};

class Following final : public Part {
 public:
  using Part::Part;

  std::vector<Action> actions() override {
    // A second box costs time.
    if (!world_.dice.one_in(3)) return {};
    open();
    return {{"the shop takes some steps", 15, [this] { follow(1 + world_.dice.below(6), true); }},
            {"the shop catches up", 10, [this] { catch_up(); }},
            {"the shop changes its filter", 1, [this] { choose(); }},
            {"the shop stops", 3, [this] { restart(); }},
            {"the shop is backed up or restored", 2, [this] { go_back(); }}};
  }

  void judge() override {
    if (shop_) catch_up();
  }

 private:
  void open() {
    shop_.emplace(EngineSettings(), false, world_.dice.random().next());
    kind_ = make_outboxd_source_kind(
        [this](const InletContext& /*context*/, const std::atomic<bool>& /*stopping*/) {
          return std::make_unique<BreakingLink>(world_, breaks_);
        },
        world_.dice.one_of<std::size_t>({1, 2000, 1'000'000}));
    run_sources();
    choose();
  }

  void run_sources() {
    sources_.emplace(*shop_->store, shop_->random, SourceKinds{kind_}, shop_->engine->alerts(),
                     [this](Seq notice) { shop_->engine->eraser().withdraw_through(notice); });
  }

  void choose() {
    const std::string spec =
        fmt::format(R"({{"kind":"outboxd","url":"http://hq","every":"1h","collections":["people","things"]{}}})",
                    world_.dice.one_in(3) ? R"(,"where":{"low":true})" : "");
    world_.journal.note("the shop's source is {}", spec);
    sources_->put("hq", JsonView::trusted(spec));
  }

  void restart() {
    world_.journal.note("the shop stops");
    sources_.reset();
    shop_->restart(world_.any_stop());
    run_sources();
  }

  void go_back() {
    world_.journal.note("the shop is {}", backup_.empty() ? "backed up" : "restored");
    sources_.reset();
    shop_->stop(Rig::Stop::clean);
    if (backup_.empty()) {
      backup_ = world_.new_path();
      std::filesystem::copy(shop_->folder.path, backup_, std::filesystem::copy_options::recursive);
    } else {
      restore({std::exchange(backup_, ""), shop_->folder, true, shop_->clock.wall(), [](Database& /*database*/) {}});
      shop_->disk.sync();
    }
    shop_->start();
    run_sources();
  }

  /// Returns whether it has caught up.
  bool follow(std::int64_t steps, bool breaks) {
    world_.journal.note("the shop follows, for {} steps", steps);
    breaks_ = breaks;
    Duration pause{};
    while (steps-- > 0 && (breaks || pause == 0ms) && pause != 1h) pause = sources_->step("hq");
    return pause == 1h;
  }

  void catch_up() {
    const bool has_caught_up = follow(steps_to_catch_up, false);
    if (world_.is_in_doubt() || world_.box.is_dying) return;
    if (!world_.journal.demand(has_caught_up, "the shop does not catch up: {}",
                               sources_->review().front().reason.value_or("it never pauses"))) {
      return;
    }
    const bool takes_low = sources_->setup_of("hq").source.fields.view()["where"].is(JsonType::object);
    const auto database = shop_->store->readers().for_api();
    const std::string copy = listing(*database, false);
    const std::string wanted = listing(*world_.box.database(), takes_low);
    world_.journal.demand(copy == wanted, "the shop has\n{}where the box has\n{}", copy, wanted);
    scan_entries(*database, Seq{}, [&](const Entry& entry) {
      const Written* erased = world_.books.erased_in(entry.event.body);
      return world_.claim(erased == nullptr, Stake::anything({}), "the shop still has {}, which was erased",
                          entry.event.body);
    });
  }

  static std::string listing(Database& database, bool only_low) {
    std::string lines;
    for (const char* collection : {"people", "things"}) {
      scan_records(database, {.collection = collection}, [&](const Record& record) {
        if (only_low && !record.data.view()["low"].is_true()) return true;
        lines += fmt::format("{}/{} {} {} {:.100}\n", collection, record.id, millis(record.created_at),
                             millis(record.updated_at), record.data.text());
        return true;
      });
    }
    return lines;
  }

  bool breaks_ = false;
  std::string backup_;
  std::optional<Rig> shop_;
  std::shared_ptr<const SourceKind> kind_;
  std::optional<Sources> sources_;
};

const Joins<Following> following("following");

}  // namespace
}  // namespace outboxd::test
