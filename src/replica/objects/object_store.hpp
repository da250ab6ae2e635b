// A place off the box that holds *objects*: bytes under a name, which appear whole or not at all.
// A name is relative to the store's URL: segments of lower-case letters, digits and `._-`, joined by `/`, none of which
// starts with a dot. So it is also a path on a FAT stick.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "replica/objects/codec.hpp"
#include "replica/objects/fault.hpp"

namespace outboxd {

struct ListedObject {
  std::string name;
  std::int64_t bytes = 0;
};

/// All that a bucket with versions holds under one name.
struct ObjectVersions {
  std::string name;
  /// The ids of its versions and delete markers, but for the latest.
  std::vector<std::string> earlier;
  /// If the object has been removed, the id of the delete marker that hides the rest. Otherwise empty.
  std::string marker;
};

/// Every call blocks, tries a passing fault a few times within seconds, and then throws an `ObjectFault`. None waits
/// for ever on a silent link. One thread at a time.
class ObjectStore {
 public:
  /// Asked several times a second during a call. True ends the call with `stopped`.
  using Stop = std::function<bool()>;
  using Open = std::function<std::unique_ptr<ObjectStore>(Stop)>;
  using Visit = std::function<bool(const ListedObject&)>;
  using VisitVersions = std::function<bool(const ObjectVersions&)>;

  virtual ~ObjectStore() = default;

  /// Replaces any object of that name. It is durable once this returns. After a fault it may be there or not.
  virtual void put(const std::string& name, std::string_view bytes) = 0;

  /// Gives `out` each byte once and in order, going on where a link was cut. Throws `missing` if there is none.
  virtual void get(const std::string& name, const ByteSink& out) = 0;

  /// Visits, by name in byte order and a page in memory at a time, the objects whose names start with `prefix` and sort
  /// after `after`, until `visit` returns false. `visit` may call the store. Others' objects may have any name.
  virtual void list(const std::string& prefix, const std::string& after, const Visit& visit) = 0;

  /// It need not exist. A bucket with versions only hides it, until it is purged.
  virtual void remove(const std::string& name) = 0;

  /// Whether removed objects may have stayed behind as versions. `sample` names an object that was stored lately.
  virtual bool may_keep_versions(const std::string& /*sample*/) { return false; }
  /// As `list`, but with the hidden objects too. `after` is empty or starts with `prefix`.
  virtual void list_versions(const std::string& /*prefix*/, const std::string& /*after*/,
                             const VisitVersions& /*visit*/) {}
  /// Removes a hidden object for good. After a fault it is still hidden.
  virtual void purge(const ObjectVersions& /*hidden*/) {}
};

}  // namespace outboxd
