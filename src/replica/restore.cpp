#include "replica/restore.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "backup/backup.hpp"
#include "base/text.hpp"
#include "replica/database_builder.hpp"
#include "replica/state.hpp"
#include "sqlite/statement_check.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/damage.hpp"

namespace outboxd {
namespace {

using Kind = ObjectFault::Kind;

/// Null unless `moment` is of damaged data.
const Chain::Link* last_undamaged_before(const Moment& moment) {
  const Chain::Link* found = nullptr;
  for (const Chain::Link& link : moment.chain->links()) {
    if (&link < moment.link && link.is_restorable() && !link.name.is_damaged) found = &link;
  }
  return moment.link->name.is_damaged ? found : nullptr;
}

class Restorer {
 public:
  Restorer(ObjectStore& objects, const KeyRing& keys, const ReplicaRestoreRequest& request)
      : objects_(objects), keys_(keys), request_(request), chains_(list_chains(objects)) {}

  RestoredMoment run() {
    RestoredMoment restored;
    // Before the other branches are dropped, and any object is struck.
    std::map<std::string, Branch> successors;
    for (const Chain& chain : chains_) successors[chain.branch().text()] = next_in_line(chain, chains_);
    if (!request_.branch.empty() && !chains_.empty()) keep_only(request_.branch);
    const Moment moment = choose();
    restored.successor = successors.at(moment.chain->branch().text());
    restored.branch = moment.chain->branch();
    restored.at = moment.link->when.likely;
    restored.number = moment.link->name.number;
    restored.remarks = remark_on(moment);
    const auto path = Chain::path_to(*moment.link);
    restored.objects = std::ssize(path);
    for (const Chain::Link* link : path) restored.bytes += link->bytes;
    std::optional<DraftFile> earlier;
    DatabaseBuilder::Mending mending{.salvages = request_.salvages};
    if (const Chain::Link* undamaged = last_undamaged_before(moment); undamaged != nullptr && request_.offers_another) {
      if (fetch_into(earlier.emplace(request_.path), restored.branch, undamaged->name.number)) {
        mending.earlier = earlier->path();
        const auto is_moment = [](const Chain::Link& link) { return link.name.is_moment; };
        mending.lost_by = std::find_if(undamaged + 1, moment.link, is_moment)->name.time;
      }
    }
    build(*moment.chain, path, restored.bytes, mending);
    return restored;
  }

 private:
  /// False if that moment is not sound, which the one that is wanted does not depend on. A fault that may pass is
  /// thrown, since records would be given up for it.
  bool fetch_into(const DraftFile& draft, const Branch& branch, std::int64_t number) try {
    Restorer(objects_, keys_,
             {.path = draft.path(), .branch = branch.text(), .connections = request_.connections, .number = number})
        .run();
    return true;
  } catch (const ObjectFault& fault) {
    if (!is_about_the_object(fault)) throw;
    return false;
  } catch (const Problem& problem) {
    if (!problem.is(code::data_damaged) && !problem.is(code::not_found)) throw;
    return false;
  }

  void keep_only(const std::string& folder) {
    std::erase_if(chains_, [&](const Chain& chain) { return chain.branch().text() != folder; });
    if (!chains_.empty()) return;
    throw Problem(code::not_found, "It has no branch " + quote(folder), "outboxd replica status lists its branches.");
  }

  Moment choose() {
    const auto moment = choose_moment(chains_, request_.at, Among::all, request_.number);
    if (!moment) refuse_for_want_of_moment();
    const Chain::Link& link = *moment->link;
    if (!link.is_restorable()) refuse_missing(*moment->chain, Chain::missing_before(link));
    if (request_.at == link.when.latest || request_.number == link.name.number) return *moment;
    // A later moment may have been in a gap that follows.
    std::int64_t reached = link.name.number;
    for (const Chain::Link& later : moment->chain->links()) {
      if (later.name.number <= reached) continue;
      if (later.name.number > ++reached) refuse_missing(*moment->chain, reached);
      if (later.name.is_moment) break;
    }
    return *moment;
  }

  [[noreturn]] void refuse_for_want_of_moment() const {
    if (chains_.empty()) {
      throw Problem(code::not_found, "There is no replica there, or its disk is not attached", "Check the URL.");
    }
    if (!choose_moment(chains_, std::nullopt, Among::all)) {
      throw Problem(code::not_found, "Its first snapshot was never completed");
    }
    const std::string asked = request_.at ? format_time(*request_.at) : std::to_string(request_.number.value());
    throw Problem(code::not_found, "It has no moment as early as " + asked,
                  "outboxd replica status lists what can be restored.");
  }

  [[noreturn]] void refuse_missing(const Chain& chain, std::int64_t number) {
    refuse(fmt::format("Object {} of {} is missing", number, chain.branch().text()));
  }

  [[noreturn]] void refuse(const std::string& damage, const std::string& hint = {}) {
    if (!request_.offers_another) throw Problem(code::data_damaged, damage);
    throw Problem(code::data_damaged, damage, hint + offer().value_or("No earlier moment is sound."));
  }

  std::vector<std::string> remark_on(const Moment& moment) const {
    std::vector<std::string> remarks;
    if (!moment.link->when.is_known()) {
      remarks.push_back(
          fmt::format("The box's clock was in doubt: it was written {}.", describe_time(moment.link->when)));
    }
    for (const Chain& chain : chains_) {
      const bool has_moment = std::ranges::any_of(chain.links(), &Chain::Link::is_restorable);
      if (&chain == moment.chain || !has_moment || is_taken_over(chain, chains_) || request_.at) continue;
      remarks.push_back(fmt::format("Another box wrote to this replica too, until {}. For its data, add --branch {}",
                                    format_time(chain.links().back().when.likely), chain.branch().text()));
    }
    if (const Chain::Link* undamaged = last_undamaged_before(moment)) {
      remarks.push_back("For the last moment before the box's data was damaged, add " +
                        option_for({moment.chain, undamaged}));
    }
    return remarks;
  }

  std::unique_ptr<ReadAhead> read_ahead(const Chain& chain, const std::vector<const Chain::Link*>& links) {
    std::vector<ListedObject> wanted;
    wanted.reserve(links.size());
    for (const Chain::Link* link : links) wanted.push_back({link->name.text(chain.branch()), link->bytes});
    return std::make_unique<ReadAhead>(objects_, keys_, std::move(wanted), request_.connections);
  }

  /// `name` is the next of `contents`.
  std::string fetch(ReadAhead& contents, const ObjectName& name) {
    std::string content = contents.next();
    if (request_.offers_another) sound_.insert(name.id);
    return content;
  }

  void build(const Chain& chain, const std::vector<const Chain::Link*>& path, std::int64_t total,
             const DatabaseBuilder::Mending& mending) {
    const auto report = [&](std::int64_t done) {
      if (request_.on_progress) request_.on_progress(done, total);
    };
    Database database(request_.path, Database::Access::read_write);
    DatabaseBuilder builder(database);
    std::int64_t done = 0;
    auto contents = read_ahead(chain, path);
    for (const Chain::Link* link : path) {
      report(std::exchange(done, done + link->bytes));
      try {
        builder.apply(fetch(*contents, link->name));
      } catch (const ObjectFault& fault) {
        if (!is_about_the_object(fault)) throw;
        contents.reset();
        strike(chain, link->name);
        if (fault.kind == Kind::missing || fault.kind == Kind::damaged) refuse(fault.what());
        const auto other = request_.offers_another ? offer() : std::nullopt;
        throw ObjectFault(fault.kind, fault.what(), other ? fault.hint + ' ' + *other : fault.hint);
      }
    }
    const StatementCheck watch(database, [&] { report(total); });
    try {
      report(total);
      builder.finish(mending);
    } catch (const Problem& problem) {
      watch.throw_objection();
      if (!problem.is(code::data_damaged)) throw;
      // Any of its objects may be to blame.
      strike(chain, path.front()->name);
      refuse(fmt::format("The database that it gives is damaged: {}", problem.what()),
             "outboxd salvage saves what is left of it. ");
    }
  }

  void strike(const Chain& chain, ObjectName name) { chains_[&chain - chains_.data()].strike(name); }

  /// Names the last moment whose objects are all sound.
  std::optional<std::string> offer() {
    while (const auto moment = choose_moment(chains_, request_.at, Among::restorable, request_.number)) {
      if (!is_sound(*moment)) continue;
      return fmt::format("The last sound moment is {}. To restore that, add {}{}",
                         format_time(moment->link->when.likely), option_for(*moment),
                         chains_.size() > 1 ? " --branch " + moment->chain->branch().text() : "");
    }
    return std::nullopt;
  }

  /// Strikes the first object that is not.
  bool is_sound(const Moment& moment) {
    auto unread = Chain::path_to(*moment.link);
    std::erase_if(unread, [&](const Chain::Link* link) { return sound_.contains(link->name.id); });
    const auto contents = read_ahead(*moment.chain, unread);
    for (const Chain::Link* link : unread) {
      try {
        fetch(*contents, link->name);
      } catch (const ObjectFault& fault) {
        if (!is_about_the_object(fault)) throw;
        strike(*moment.chain, link->name);
        return false;
      }
    }
    return true;
  }

  ObjectStore& objects_;
  const KeyRing& keys_;
  const ReplicaRestoreRequest& request_;
  std::vector<Chain> chains_;
  /// The ids of the objects that have been verified.
  std::set<std::uint64_t> sound_;
};

}  // namespace

RestoredMoment fetch_database(ObjectStore& objects, const KeyRing& keys, const ReplicaRestoreRequest& request) {
  return Restorer(objects, keys, request).run();
}

void take_over_replica(Database& database, const RestoredMoment& restored, Random& random) {
  ReplicaState state{Branch::begin(read_property(database, "history"), restored.successor.start, false, random)};
  state.branch.parent = restored.successor.parent;
  state.save(database);
}

}  // namespace outboxd
