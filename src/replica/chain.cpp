#include "replica/chain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/timeline.hpp"
#include "replica/content.hpp"

namespace outboxd {
namespace {

bool began_after(const Chain& later, const Chain& earlier) {
  return !later.branch().is_aside && later.branch().lineage == earlier.branch().lineage &&
         later.branch().start > earlier.last_number();
}

using IsWanted = std::function<bool(const Chain::Link&)>;

const Chain::Link* last_of(const Chain& chain, const IsWanted& is_wanted) {
  const auto found = std::find_if(chain.links().rbegin(), chain.links().rend(), is_wanted);
  return found != chain.links().rend() ? &*found : nullptr;
}

std::optional<Moment> last_among(const std::vector<Chain>& chains, const IsWanted& is_wanted) {
  std::vector<Moment> moments;
  for (const Chain& chain : chains) {
    if (const Chain::Link* link = last_of(chain, is_wanted)) moments.push_back({&chain, link});
  }
  if (moments.empty()) return std::nullopt;
  return std::ranges::max(moments, {}, [&](const Moment& moment) {
    const bool is_past =
        std::ranges::any_of(moments, [&](const Moment& other) { return began_after(*other.chain, *moment.chain); });
    return std::tuple(!is_past, !moment.chain->branch().is_aside, moment.link->when.earliest);
  });
}

/// `sure` is the last moment that is known not to be after `at`, and `open` the last that may not be.
[[noreturn]] void refuse_to_guess(WallTime at, const std::optional<Moment>& sure, const std::optional<Moment>& likely,
                                  const Moment& open) {
  std::string hint;
  if (sure) hint = fmt::format("For the last one that is surely not later, use --moment {}. ", sure->link->name.number);
  if (likely && (!sure || likely->link != sure->link)) {
    hint += fmt::format("By the box's own clock, it would be --moment {}. ", likely->link->name.number);
  }
  throw Problem(code::not_found,
                fmt::format("The box's clock was wrong, so nothing tells which moment is the last up to {}: moment {} "
                            "was written {}",
                            format_time(at), open.link->name.number, describe_time(open.link->when)),
                hint + "outboxd replica status lists the times and numbers that can be asked for.");
}

/// The chains that carry this one on, each from where the one before it ended.
std::vector<const Chain*> successors_of(const Chain& chain, const std::vector<Chain>& chains) {
  std::vector<const Chain*> line{&chain};
  for (std::size_t at = 0; at < line.size(); ++at) {
    for (const Chain& later : chains) {
      const Branch& branch = later.branch();
      const bool follows = branch.parent == line[at]->branch().random && branch.start > line[at]->last_number();
      if (follows && std::ranges::count(line, &later) == 0) line.push_back(&later);
    }
  }
  line.erase(line.begin());
  return line;
}

}  // namespace

std::vector<Branch> list_branches(ObjectStore& objects) {
  std::vector<Branch> branches;
  for (std::optional<std::string> after = ""; after;) {
    const std::string from = *std::exchange(after, std::nullopt);
    objects.list(std::string(Branch::prefix), from, [&](const ListedObject& object) {
      const std::size_t slash = object.name.find('/');
      if (slash == std::string::npos) return true;
      const auto branch = Branch::parse(std::string_view(object.name).substr(0, slash));
      if (branch && !ObjectName::parse(*branch, object.name)) return true;
      if (branch) branches.push_back(*branch);
      // Past the whole folder: `0` follows `/`.
      after = object.name.substr(0, slash) + '0';
      return false;
    });
  }
  return branches;
}

void list_objects(ObjectStore& objects, const Branch& branch, std::int64_t from,
                  const std::function<bool(const ObjectName&, std::int64_t bytes)>& visit) {
  objects.list(branch.folder(), branch.before(from), [&](const ListedObject& object) {
    const auto name = ObjectName::parse(branch, object.name);
    return !name || visit(*name, object.bytes);
  });
}

std::string fetch_content(ObjectStore& objects, const KeyRing& keys, const std::string& name) {
  std::string content;
  ObjectDecoder decoder(name, keys, [&](std::string_view bytes) {
    content += bytes;
    if (content.size() <= content_bytes_max) return;
    throw ObjectFault(ObjectFault::Kind::damaged, name + " holds more than a box writes");
  });
  objects.get(name, [&](std::string_view stored) { decoder.write(stored); });
  decoder.finish();
  return content;
}

bool is_about_the_object(const ObjectFault& fault) {
  using Kind = ObjectFault::Kind;
  return fault.kind == Kind::missing || fault.kind == Kind::damaged || fault.kind == Kind::locked ||
         fault.kind == Kind::unencrypted;
}

bool has_object_from(ObjectStore& objects, const Branch& branch, std::int64_t number) {
  bool found = false;
  list_objects(objects, branch, number, [&](const ObjectName& /*name*/, std::int64_t /*bytes*/) {
    found = true;
    return false;
  });
  return found;
}

Chain::Chain(ObjectStore& objects, Branch branch, std::int64_t from) : branch_(std::move(branch)) {
  list_objects(objects, branch_, from, [&](const ObjectName& name, std::int64_t bytes) {
    links_.push_back({name, bytes});
    return true;
  });
  // Of two tries under one number, the later is the one that counts. A cut comes after the tries that it gave up.
  std::ranges::stable_sort(links_, {}, [](const Link& link) {
    return std::tuple(link.name.number, link.name.previous == 0, link.name.instant);
  });
  tie();
}

void Chain::date_among(std::vector<Chain>& chains) {
  // Latest first. A forebear that has written on is a witness only, up to where it was left.
  std::vector<const ObjectName*> line;
  std::vector<Dating*> targets;
  bool has_ended = true;
  std::int64_t end = last_number() + 1;
  for (Chain* chain = this; chain != nullptr;) {
    has_ended = has_ended && chain->last_number() < end;
    for (std::size_t at = chain->links_.size(); at-- > 0;) {
      Link& link = chain->links_[at];
      if (link.name.number >= end) continue;
      line.push_back(&link.name);
      targets.push_back(has_ended ? &link.when : nullptr);
    }
    end = chain->branch_.start;
    const auto parent = std::ranges::find_if(chains, [&](const Chain& other) {
      return other.branch_.random == chain->branch_.parent && other.branch_.start < end;
    });
    chain = parent != chains.end() ? &*parent : nullptr;
  }
  std::ranges::reverse(line);
  std::ranges::reverse(targets);
  const std::vector<Dating> dates = date_objects(line);
  for (std::size_t at = 0; at < dates.size(); ++at) {
    if (targets[at] != nullptr) *targets[at] = dates[at];
  }
}

const Chain::Link* Chain::find(std::int64_t number, std::uint64_t id) const {
  auto link = std::ranges::lower_bound(links_, number, {}, [](const Link& each) { return each.name.number; });
  for (; link != links_.end() && link->name.number == number; ++link) {
    if (link->name.id == id) return &*link;
  }
  return nullptr;
}

void Chain::tie() {
  // For each link, where the latest snapshot starts, whole or not.
  std::vector<const Link*> starts;
  for (Link& link : links_) {
    link.previous = find(link.name.number - 1, link.name.previous);
    const Link* start = link.previous != nullptr ? starts[link.previous - links_.data()] : nullptr;
    starts.push_back(link.name.starts_snapshot ? &link : start);
    link.base = link.previous != nullptr ? link.previous->base : nullptr;
    if (link.name.ends_snapshot) link.base = starts.back();
  }
}

std::vector<const Chain::Link*> Chain::path_to(const Link& moment) {
  std::vector<const Link*> path{&moment};
  while (path.back() != moment.base) path.push_back(path.back()->previous);
  std::ranges::reverse(path);
  return path;
}

std::int64_t Chain::missing_before(const Link& moment) {
  const Link* link = &moment;
  while (link->previous != nullptr) link = link->previous;
  return link->name.number - 1;
}

void Chain::strike(const ObjectName& name) {
  std::erase_if(links_, [name](const Link& link) { return link.name == name; });
  tie();
}

std::vector<Chain> list_chains(ObjectStore& objects) {
  std::vector<Chain> chains;
  for (Branch& branch : list_branches(objects)) chains.emplace_back(objects, std::move(branch));
  // Forebears first, since those that carry them on know more of their times.
  std::ranges::stable_sort(chains, {}, [](const Chain& chain) { return chain.branch().start; });
  for (Chain& chain : chains) chain.date_among(chains);
  return chains;
}

std::optional<Moment> choose_moment(const std::vector<Chain>& chains, std::optional<WallTime> at, Among among,
                                    std::optional<std::int64_t> number) {
  const auto last_by = [&](WallTime Dating::*time) {
    return last_among(chains, [&](const Chain::Link& link) {
      return (among == Among::all ? link.name.is_moment : link.is_restorable()) && (!at || link.when.*time <= *at) &&
             (!number || link.name.number <= *number);
    });
  };
  const auto sure = last_by(&Dating::latest);
  const auto open = last_by(&Dating::earliest);
  if (at && open && (!sure || sure->link != open->link)) refuse_to_guess(*at, sure, last_by(&Dating::likely), *open);
  return sure;
}

std::string option_for(const Moment& moment) {
  const Dating& when = moment.link->when;
  const Chain::Link* taken = last_of(
      *moment.chain, [&](const Chain::Link& link) { return link.name.is_moment && link.when.earliest <= when.latest; });
  if (when.is_known() && taken == moment.link) return "--at " + format_time(when.latest);
  return fmt::format("--moment {}", moment.link->name.number);
}

std::string describe_time(const Dating& when) {
  const bool has_start = when.earliest >= Timeline::first_release;
  const bool has_end = when.latest != WallTime::max();
  if (when.is_known()) return "at " + format_time(when.latest);
  if (has_start && has_end)
    return fmt::format("between {} and {}", format_time(when.earliest), format_time(when.latest));
  if (has_end) return "at some time before " + format_time(when.latest);
  return has_start ? "at some time after " + format_time(when.earliest) : "at an unknown time";
}

bool is_taken_over(const Chain& chain, const std::vector<Chain>& chains) {
  return !successors_of(chain, chains).empty();
}

Branch next_in_line(const Chain& chain, const std::vector<Chain>& chains) {
  const Chain* last = &chain;
  for (const Chain* successor : successors_of(chain, chains)) {
    if (successor->last_number() > last->last_number()) last = successor;
  }
  return {.lineage = chain.branch().lineage, .start = last->last_number() + 1, .parent = last->branch().random};
}

}  // namespace outboxd
