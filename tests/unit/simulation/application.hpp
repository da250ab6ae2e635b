#pragma once

#include <optional>
#include <string>
#include <vector>

#include "unit/simulation/books.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {

class World;

/// One op, as the model sees it.
struct Wish {
  Op::Verb verb = Op::Verb::put;
  /// For a put that the sequence numbers, it ends with the slash.
  std::string subject;
  /// A patch takes its `version` and `low`, an increment adds its `count`, and an emitted event holds its `version`.
  Value value;
  bool erases = false;
  /// The version that the record must be at.
  std::optional<Seq> at_version;
  /// For a scheduled event, or its withdrawal.
  std::string key;
  std::optional<Timing> timing;
};

struct Request {
  std::vector<Wish> wishes;
  bool is_silent = false;
};

/// Sends requests, holds each answer against the books, and enters what was acknowledged.
class Application {
 public:
  explicit Application(World& world) : world_(world) {}

  /// Empty if it was refused.
  std::vector<Receipt> send(Request request);
  /// After a start: learns by its idempotency key what became of a request that the power cut off.
  void ask_again();

  int new_version() { return ++versions_; }
  /// Of a record, whether it exists or not.
  std::string any_subject();

 private:
  struct Sent {
    Request request;
    std::string idempotency_key;
    WallTime at;
  };

  /// Why the box must refuse the request.
  struct Refusal {
    std::string_view code = "none";
    /// The record that is the reason.
    std::string subject;
  };

  std::vector<Receipt> call(const Sent& sent);
  Refusal foresee(const Request& request) const;
  void judge_refusal(const Request& request, const Problem& problem, const Refusal& foreseen);
  void enter(const Sent& sent, const std::vector<Receipt>& receipts);
  void enter(const Wish& wish, const Receipt& receipt, Between time, bool is_silent);
  void enter_scheduling(const Wish& wish, const Receipt& receipt, Between time);
  void check_number(const RecordKey& key);

  World& world_;
  std::optional<Sent> unanswered_;
  int versions_ = 0;
};

}  // namespace outboxd::test
