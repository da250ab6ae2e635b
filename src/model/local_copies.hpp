#pragma once

#include <map>
#include <memory>
#include <string>

#include "model/record.hpp"
#include "sqlite/file_format/page_wipe.hpp"

namespace outboxd {

/// By subject, the seq of the erasure's notice. All that came before it goes.
using ErasedSubjects = std::map<std::string, Seq, std::less<>>;

/// The other face of a `Kind` that keeps records' values in the data folder, whatever destinations it has today.
/// Calls block, come from any thread, and throw a `Problem` when the storage fails.
class LocalCopies {
 public:
  /// Takes what has been deleted out of the kind's files, in steps between which its sinks go on.
  class Purge {
   public:
    virtual ~Purge() = default;
    virtual WipeStep step() = 0;
  };

  virtual ~LocalCopies() = default;

  /// Deletes those versions of the records, also from a destination that is paused, and after whatever was sent to a
  /// sink before the call.
  virtual void remove(const std::string& lineage, const ErasedSubjects& subjects) const = 0;
  /// One at a time. It must not outlive the kind.
  virtual std::unique_ptr<Purge> begin_purge(const std::string& lineage) const = 0;
};

}  // namespace outboxd
