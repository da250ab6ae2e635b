#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/tables/damage.hpp"

namespace outboxd::test {

/// What a broken promise is about, and so which loss would excuse it.
struct Stake {
  /// The last change of that record.
  static Stake record(std::string subject, Seq seq) { return {std::move(subject), seq}; }
  static Stake event(Seq seq) { return {"", seq}; }
  /// Something that rests on all that had been written up to `seq`, so that any loss among that excuses it.
  static Stake anything(Seq seq) { return {"", seq, true}; }

  std::string subject;
  Seq seq{};
  bool is_anything = false;
};

/// Damage may cost data, but never in silence. The data is *in doubt* from a harm until the *reckoning*, at which the
/// box has looked everywhere. A promise that breaks meanwhile is a *debt*, which a loss in the box's list must cover.
class Doubt {
 public:
  bool holds() const { return holds_; }
  void begin() { holds_ = true; }

  /// Whether a listed loss excuses it, or one still may. In that case `what` is kept as a debt.
  bool excuses(const Stake& stake, const std::string& what);
  /// It excuses nothing that is written after `last_seq`.
  void add_loss(const Damage& line, Seq last_seq);
  /// For a copy, which need not share what its original suffered.
  void forget_debts() { debts_.clear(); }
  /// Ends the doubt, and returns the first debt that no loss covers.
  std::optional<std::string> reckon();

 private:
  struct Loss {
    Damage line;
    Seq last_seq;
  };

  bool is_covered(const Stake& stake) const;

  bool holds_ = false;
  std::vector<Loss> losses_;
  std::vector<std::pair<Stake, std::string>> debts_;
};

}  // namespace outboxd::test
