// Sources: how records come in without the user's own code. A source is a destination's mirror image.
//   kind      declares the fields, and makes inlets
//   inlet     a source at work under one set of settings, as a sink is a destination
//   message   what a sender gave, as it came
//   draft     the record that an inlet makes of a message
//   failed    a message that could not be stored, and is kept with the reason
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/problem.hpp"
#include "collections/followed.hpp"
#include "http/exchange.hpp"
#include "model/kind.hpp"

namespace outboxd {

class Arrivals;
class Store;

struct Message {
  /// Any bytes.
  std::string body;
  /// An object with what else a draft is made from, such as a topic or headers. It is shown, so it holds no secret.
  JsonText details = JsonText::trusted("{}");
};

struct Draft {
  /// With an empty id, the box makes one as it does for a POST.
  RecordKey key;
  JsonText data;
  /// If not, a record that exists makes the message a repeat.
  bool replaces = true;
  /// What tells the message from others of its source, so that a second one is a repeat. Empty if nothing does.
  std::string identity;
  /// Why there can be no record. The rest is filled as far as it is known, so that an erasure finds the message.
  std::optional<Problem> flaw;
};

class Inlet {
 public:
  virtual ~Inlet() = default;

  /// For `Arrivals::take`, and again for each retry of a failed message, under the settings that hold then. Callable
  /// from any thread. A `Problem` that it throws is taken for the draft's flaw.
  virtual Draft draft(const Message& message) const = 0;

  /// Answers `POST /v1/inbox/{name}`, on many threads at once. Empty for a kind that has no inbox.
  virtual std::optional<Reply> answer(Request& /*request*/) { return std::nullopt; }

  /// Whether `run_once` is to be repeated on a thread of its own. That of a paused source is never called.
  virtual bool has_steps() const { return false; }
  /// May wait for the network. Returns how long to sleep, unless `Arrivals::bell` rings. What it throws is noted as
  /// the source's failure, and it is called again after a while.
  virtual Duration run_once() { return 1h; }
  /// From any thread: a step under way is to end soon, and no other follows.
  virtual void interrupt() {}

  /// Adds members of its own to the source's status. From any thread.
  virtual void write_status(JsonWriter& /*out*/) const {}
};

/// What an inlet is made from. All of it outlives the inlet but `settings`.
struct InletContext {
  const std::string& name;
  /// The kind's fields, secrets included, with every default filled in.
  JsonView settings;
  Store& store;
  Random& random;
  Arrivals& arrivals;
};

class SourceKind {
 public:
  virtual ~SourceKind() = default;

  /// Only its name, label, about and fields count.
  virtual const KindTraits& traits() const = 0;

  /// Whether its inlets `answer`.
  virtual bool has_inbox() const { return false; }

  /// Opens no connection and starts no thread: its first step does.
  virtual std::unique_ptr<Inlet> make_inlet(const InletContext& context) const = 0;

  /// For rules that span fields, once each has passed its own checks. Throws `given.invalid(…)`.
  virtual void check(JsonView /*settings*/, const Fields& /*given*/) const {}

  /// The collections that such a source alone writes. Empty for a kind whose records are the box's own.
  virtual std::optional<Following> following(JsonView /*settings*/) const { return std::nullopt; }
};

using SourceKinds = std::vector<std::shared_ptr<const SourceKind>>;

}  // namespace outboxd
