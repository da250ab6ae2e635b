#pragma once

#include "sinks/meilisearch/conversation.hpp"
#include "sinks/meilisearch/searchable.hpp"

// To *tune* an index is to give it the destination's `settings`, and to keep its `SearchableList` up to date.
namespace outboxd::meilisearch {

/// Whether the index has yet to be given the settings as they are now.
bool needs_settings(const Server& server, const std::string& collection);

/// Whether documents with these fields are known to need no change of the index's list. Only on the event loop.
bool are_covered(const Server& server, const std::string& collection, const std::set<std::string>& fields);

/// One of the two steps for one index, on the event loop. A fault is always an outage, since no record is to blame.
class Tuning : public std::enable_shared_from_this<Tuning> {
 public:
  using Done = std::function<void(const Outcome&)>;

  static std::shared_ptr<Tuning> make(std::shared_ptr<Server> server, std::shared_ptr<Conversation> conversation,
                                      const std::string& collection, Done done);

  /// Makes the index if it is missing.
  void apply_settings();
  /// Names every field that the index holds, whoever wrote it, unless the list is a user's.
  void list_fields();

 private:
  Tuning(std::shared_ptr<Server> server, std::shared_ptr<Conversation> conversation, std::string collection, Done done);

  void on_list(const Answer& attributes);
  void read_order();
  void read_fields();
  void change_list();
  void conclude();

  void ask(const std::string& subpath, std::function<void(const Answer&)> then);
  void patch(const JsonText& settings, std::function<void()> then);
  void on_unread(const Answer& answer);
  void fail(Outcome outcome);

  std::shared_ptr<Server> server_;
  std::shared_ptr<Conversation> conversation_;
  std::string collection_;
  Done done_;
  /// What the index has, and what it should have. No list means that it is not ours to keep.
  std::vector<std::string> found_;
  std::optional<SearchableList> list_;
  bool has_waited_ = false;
};

/// Tunes indexes that no write is on its way to, one after another. Callable from any thread.
class TuningRound : public std::enable_shared_from_this<TuningRound> {
 public:
  /// `secrets` are masked in what it logs.
  TuningRound(std::shared_ptr<Server> server, std::vector<std::string> secrets)
      : server_(std::move(server)), secrets_(std::move(secrets)) {}

  /// Does nothing while the last round is under way.
  void start(std::vector<std::string> collections);
  void cancel();

 private:
  void tune_next();
  void on_tuned(const Outcome& outcome);

  std::shared_ptr<Server> server_;
  std::vector<std::string> secrets_;
  std::shared_ptr<Conversation> conversation_ = std::make_shared<Conversation>(server_);

  // Used only on the event loop.
  /// The last is being tuned.
  std::vector<std::string> left_;
  /// Those whose fault has been logged.
  std::set<std::string> failing_;
};

}  // namespace outboxd::meilisearch
