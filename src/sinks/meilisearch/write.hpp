#pragma once

#include "sinks/meilisearch/conversation.hpp"

namespace outboxd::meilisearch {

/// What one batch changes in one index.
struct Changes {
  std::string collection;
  /// A JSON array of documents, and one of keys. Each is empty where there are none.
  std::string additions;
  std::string removals;
  /// Of both.
  std::set<std::string> keys;
  /// The names of the additions' own fields.
  std::set<std::string> fields;
  /// One of the additions.
  std::optional<KnownDocument> known;
  std::size_t added_count = 0;
  bool has_vectors = false;
  bool has_place = false;
};

struct WriteResult {
  Outcome additions{.verdict = Verdict::delivered};
  Outcome removals{.verdict = Verdict::delivered};
};

/// Takes changes into one index, on the event loop: waits for earlier tasks, makes and tunes the index if need be,
/// adds, removes, and then looks whether what was there before still is.
class Write : public std::enable_shared_from_this<Write> {
 public:
  Write(std::shared_ptr<Server> server, std::shared_ptr<Conversation> conversation, Changes changes,
        std::function<void(const WriteResult&)> done);

  void start();

 private:
  using Step = void (Write::*)();

  void inspect();
  void on_index(const Answer& index);
  void apply_settings();
  void hear_last_witness();
  void add();
  void send_additions(int tries_left);
  bool may_be_ours(const std::string& error) const;
  void list_fields();
  void remove();
  void verify();
  void find_known();
  void finish() { done_(result_); }

  void ask(std::string path, std::function<void(const Answer&)> then);
  void run_task(Call call, std::function<void(Outcome)> then);
  void question(const KnownDocument& known, Step then);
  bool changes(const KnownDocument& known) const { return changes_.keys.contains(known.key); }
  void fail(const Outcome& outcome) { done_({outcome, outcome}); }

  std::shared_ptr<Server> server_;
  std::shared_ptr<Conversation> conversation_;
  LossDetector& detector_;
  Changes changes_;
  const std::string& collection_ = changes_.collection;
  std::string path_;
  std::function<void(const WriteResult&)> done_;
  bool configured_ = false;
  WriteResult result_;
};

}  // namespace outboxd::meilisearch
