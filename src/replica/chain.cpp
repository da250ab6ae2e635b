#include "replica/chain.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "replica/content.hpp"

namespace outboxd {
namespace {

const Chain::Link* latest_of(const Chain& chain, std::optional<WallTime> at, Among among) {
  const Chain::Link* latest = nullptr;
  // Without a time to go by, the numbers give the order whatever the clock did.
  const auto rank = [&](const ObjectName& name) { return std::tuple(at ? 0 : name.number, name.time, name.number); };
  for (const Chain::Link& link : chain.links()) {
    if (!(among == Among::all ? link.name.is_moment : link.is_restorable()) || (at && link.name.time > *at)) continue;
    if (latest == nullptr || rank(link.name) > rank(latest->name)) latest = &link;
  }
  return latest;
}

bool began_after(const Chain& later, const Chain& earlier) {
  return !later.branch().is_aside && later.branch().lineage == earlier.branch().lineage &&
         later.branch().start > earlier.last_number();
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
  tie();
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
  return chains;
}

std::optional<Moment> choose_moment(const std::vector<Chain>& chains, std::optional<WallTime> at, Among among) {
  std::vector<Moment> moments;
  for (const Chain& chain : chains) {
    if (const Chain::Link* link = latest_of(chain, at, among)) moments.push_back({&chain, link});
  }
  if (moments.empty()) return std::nullopt;
  return std::ranges::max(moments, {}, [&](const Moment& moment) {
    const bool is_past =
        std::ranges::any_of(moments, [&](const Moment& other) { return began_after(*other.chain, *moment.chain); });
    return std::tuple(!is_past, !moment.chain->branch().is_aside, moment.link->name.time);
  });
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
