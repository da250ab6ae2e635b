#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "replica/restore.hpp"
#include "unit/simulation/books.hpp"

namespace outboxd::test {

/// The books as they were at each upload, and so what each moment of the replica must give.
class Moments {
 public:
  struct Version {
    Books books;
    /// Before and after the step, whose first commit may carry a jump.
    std::pair<Seq, Seq> last_seqs;
    /// By true time.
    WallTime at;
  };

  /// The first and the last of some versions in a row that a restored database cannot be told from.
  struct Match {
    std::size_t first;
    std::size_t last;
  };

  /// By its last seq, and by what changes without one: the schedule and the settings.
  static bool fits(const Version& version, Database& database);

  /// Before each step of the shipper.
  void add(Version version);
  void end_step(Seq last_seq) { versions_.back().last_seqs.second = last_seq; }
  /// The shipper tries to store that object.
  void note_put(const std::string& name);
  /// Empty for a database that never was. `stored` has the paths of the replica's files.
  std::optional<Match> match(const RestoredMoment& restored, const std::vector<std::string>& stored,
                             Database& database) const;

  const std::vector<Version>& versions() const { return versions_; }

 private:
  std::vector<Version> versions_;
  /// By an object's name, the version at the first try to store it. Its rows were read then or before.
  std::map<std::string, std::size_t> first_tries_;
};

}  // namespace outboxd::test
