#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "model/record.hpp"
#include "sqlite/file_format/page_wipe.hpp"

namespace outboxd {

/// By subject, the seq of the erasure's notice. All that came before it goes.
using ErasedSubjects = std::map<std::string, Seq, std::less<>>;

/// The erasures that are carried out together.
struct Erasure {
  std::string lineage;
  ErasedSubjects subjects;
  /// The retained events with those subjects, in order. Only for a withdrawal.
  std::vector<Seq> events;
  /// Throws once the box is stopping. Long work calls it between its steps.
  std::function<void()> check_stopping;
};

/// A place in the data folder that holds records' values: the queue, the outbox, idempotency keys, collections'
/// indexes, and each `Kind` with files of its own. Calls block, come from any thread, and throw a `Problem` when the
/// storage fails. Each can be made again from its start.
class Erasable {
 public:
  /// Works in bounded steps, between which the box goes on.
  class Wipe {
   public:
    virtual ~Wipe() = default;
    virtual WipeStep step() = 0;
  };

  virtual ~Erasable() = default;

  /// Afterwards the place shows and sends none of the values.
  virtual void withdraw(const Erasure& /*erasure*/) const {}
  /// For what has been withdrawn everywhere: takes its bytes out of the place's files. Null if the place has nothing to
  /// do. One at a time, and it must not outlive the place or the erasure.
  virtual std::unique_ptr<Wipe> begin_wipe(const Erasure& /*erasure*/) const { return nullptr; }
};

}  // namespace outboxd
