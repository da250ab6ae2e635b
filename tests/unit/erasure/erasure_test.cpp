#include <array>

#include "backup/backups.hpp"
#include "backup/restore.hpp"
#include "collections/catalog.hpp"
#include "store/migrations.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/erased.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/rig.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {
namespace {

/// The search index stores a word without the start that it shares with the one before.
constexpr std::string_view secret = "zqzqzqzq";

void put_secrets(Rig& rig, int versions) {
  for (int version = 0; version < versions; ++version) {
    const JsonText data = json_object("text", "w" + std::to_string(version) + std::string(secret));
    write(rig.store->writer(), {.ops = {Op{.key = {"things", "secret"}, .data = data.view()}}});
    rig.run_for(5s);
  }
}

Seq ask_to_erase(Rig& rig) {
  const Op op{.verb = Op::Verb::remove, .key = {"things", "secret"}, .erases = true};
  return write(rig.store->writer(), {.ops = {op}}).front().seq;
}

std::int64_t pending(Rig& rig) { return rig.count("SELECT count(*) FROM erasures"); }

void require_wiped(Rig& rig) {
  while (pending(rig) > 0) rig.engine->erase();
  REQUIRE_THAT(files_holding(rig.folder.path, secret), Catch::Equals(std::vector<std::string>()));
}

void declare_indexes(Rig& rig, const char* json) {
  const auto settings = CollectionSettings::read(JsonText::parse(json).view());
  rig.store->writer().write(
      [&](Transaction& transaction) { save_collection(transaction, "things", &settings, false); });
}

}  // namespace

TEST_CASE("erasure: a kill or a power cut at any step loses none, and the notice still goes") {
  const auto how = GENERATE(Rig::Stop::kill, Rig::Stop::power_cut);
  Rig rig({}, true);
  rig.destination("hook");
  rig.controls().pause("hook");
  rig.put("things/other");
  std::vector<Seq> notices;
  for (int steps = 0; steps < 9; ++steps) {
    put_secrets(rig, 3);
    REQUIRE(!files_holding(rig.folder.path, secret).empty());
    notices.push_back(ask_to_erase(rig));
    for (int step = 0; step < steps; ++step) rig.engine->erase();
    rig.restart(how);
    require_wiped(rig);
  }
  rig.lose_queue();
  rig.receiver.answer(Verdict::delivered);
  rig.controls().resume("hook");
  rig.run_for(1min);
  CHECK(rig.receiver.seqs("hook").back() == notices.back());
  CHECK(rig.receiver.seqs("hook").size() == 2);
  CHECK(rig.search("version1") == std::vector<std::string>{"things/other"});
  CHECK(!rig.has_alert("storage_damaged"));
}

TEST_CASE("erasure: it is applied once more after restores, however soon the box dies") {
  const auto how = GENERATE(Rig::Stop::kill, Rig::Stop::power_cut);
  Rig rig({}, true);
  rig.destination("hook");
  rig.controls().pause("hook");
  put_secrets(rig, 2);
  const TempFolder scratch;
  const std::string backup = scratch.path() + "/backup.db";
  rig.store->readers().open_another()->run("VACUUM INTO ?", backup);
  const Seq first_notice = ask_to_erase(rig);
  rig.stop(how);
  // The second finds a folder that has not started yet, and a calendar that has not moved.
  const RestoreRequest request{backup, rig.folder, true, rig.clock.wall(), [](Database& /*database*/) {}};
  const std::array replaced{restore(request).aside.value(), restore(request).aside.value()};
  CHECK(replaced[0] != replaced[1]);
  for (const std::string& path : replaced) remove_path(path);

  rig.start();
  CHECK(rig.count("SELECT count(*) FROM outbox WHERE coalesce(body, data) LIKE '%zqzq%'") == 0);
  rig.restart(how);
  rig.controls().resume("hook");
  rig.run_for(1min);
  REQUIRE(rig.receiver.seqs("hook").size() == 1);
  CHECK(rig.receiver.seqs("hook").front() > first_notice);
  require_wiped(rig);
}

TEST_CASE("erasure: only the latest are remembered, and a damaged one is not believed") {
  Database database(":memory:", Database::Access::read_write);
  migrate(database, system_random());
  const auto digest = [&](int id) {
    return erasure_digest(read_property(database, "history"), "things/" + std::to_string(id));
  };
  remember_erasure(database, "things/1", Seq{1});
  remember_erasure(database, "things/2", Seq{2});
  remember_erasure(database, "things/3", Seq{3});
  database.run("UPDATE erased SET notice = 7, id = ? WHERE id = 3", erasures_remembered_max);
  remember_erasure(database, "things/4", Seq{4});
  ErasedDigests erased;
  CHECK(!erased.load(database));
  CHECK(erased.all() == std::map<std::string, Seq>{{digest(2), Seq{2}}, {digest(4), Seq{4}}});
}

TEST_CASE("erasure: one that is remembered for good outlasts any number of others, and a restore") {
  Database database(":memory:", Database::Access::read_write);
  migrate(database, system_random());
  const std::string lineage = read_property(database, "history");
  remember_for_good(database, "orders/shop1~1", Seq{1});
  remember_erasure(database, "things/2", Seq{2});
  remember_erasure(database, "things/3", Seq{3});
  database.run("UPDATE erased SET id = ? WHERE id = 3", erasures_remembered_max);
  remember_erasure(database, "things/4", Seq{4});
  remember_erasure(database, "things/5", Seq{5});
  CHECK(is_remembered_for_good(database, lineage, "orders/shop1~1"));
  CHECK(!find_erasure(database, lineage, "things/2"));

  ErasedDigests known;
  REQUIRE(known.load(database));
  for (int more = 0; more < erasures_remembered_max; ++more) known.add(std::to_string(more), Seq{6});
  database.run("BEGIN");
  known.save(database);
  CHECK(is_remembered_for_good(database, lineage, "orders/shop1~1"));
  CHECK(!find_erasure(database, lineage, "things/5"));
}

TEST_CASE("erasure: the copies that it leaves are named, and go 30 days after it") {
  Rig rig;
  std::optional<Backups> backups;
  const auto open = [&](std::optional<Duration> every) {
    backups.emplace(*rig.store, rig.engine->saver(), rig.engine->alerts(), BackupSettings{.every = every});
    backups->run_once();
  };
  const auto erase = [&] {
    ask_to_erase(rig);
    while (pending(rig) > 0) rig.engine->erase();
    backups->run_once();
  };
  const auto after = [&](Duration time) {
    rig.clock.advance(time);
    backups->run_once();
    return backups->erased_copies().size();
  };
  const std::string replaced = rig.folder.path + "/replaced-2099-01-01T00-00-00.000Z";
  const std::string damaged = rig.folder.path + "/damaged-1970-01-01T00-00-00.000Z";
  put_secrets(rig, 1);
  make_folder(replaced);
  open(1000 * 24h);
  CHECK(after(40 * 24h) == 0);
  erase();
  REQUIRE(backups->erased_copies().size() == 2);
  CHECK(backups->erased_copies().front().path.starts_with("backups/outboxd-"));
  CHECK(backups->erased_copies().back().goes_at == rig.clock.wall() + 30 * 24h);
  make_folder(damaged);
  CHECK(after(10 * 24h) == 2);
  erase();

  backups.reset();
  rig.stop(Rig::Stop::clean);
  rig.clock.jump_wall(19 * 24h);
  rig.start();
  open(std::nullopt);
  CHECK(after(23h) == 3);
  CHECK_FALSE(files_holding(rig.folder.path, secret).empty());
  CHECK(after(2h) == 1);
  CHECK(files_holding(rig.folder.path, secret).empty());
  CHECK_FALSE(path_exists(replaced));
  CHECK(after(10 * 24h) == 0);
  CHECK_FALSE(path_exists(damaged));
  CHECK(rig.count("SELECT count(*) FROM counters WHERE name GLOB 'erased_copy/*'") == 0);
}

TEST_CASE("erasure: a large search index, paused or not, loses the words and keeps the rest") {
  Rig rig({}, true);
  put_secrets(rig, 2);
  for (int batch = 0; batch < 10; ++batch) {
    rig.put_many(400, 400);
    put_secrets(rig, 1);
  }
  const Seq kept = rig.put("things/kept");
  rig.run_for(5s);
  for (const bool is_paused : {false, true}) {
    put_secrets(rig, 2);
    if (is_paused) rig.controls().pause("search");
    rig.engine->eraser().withdraw_through(ask_to_erase(rig));
    REQUIRE(rig.search("w1" + std::string(secret)).empty());
    require_wiped(rig);
    REQUIRE(rig.search("kept") == std::vector<std::string>{"things/kept"});
  }
  CHECK(rig.count("SELECT seq FROM records WHERE id = 'kept'") == number(kept));
}

TEST_CASE("erasure: it reaches an index that was dropped, and spares the record that is written after it") {
  Rig rig;
  declare_indexes(rig, R"({"indexes":[["text"],["text","n"]]})");
  put_secrets(rig, 1);
  declare_indexes(rig, R"({"indexes":[["text"]]})");
  ask_to_erase(rig);
  rig.put("things/secret");
  require_wiped(rig);
  CHECK(rig.count("SELECT count(*) FROM index_entries") == 1);
  CHECK(rig.count("SELECT count(*) FROM outbox WHERE coalesce(body, data) LIKE '%version1%'") == 1);
  CHECK(rig.store->writer().events_bytes() == rig.count("SELECT sum(bytes) FROM outbox"));
}

TEST_CASE("erasure: it reaches the replies to pruned events, which a power cut has left in the queue") {
  Rig rig({.retention = {.events_age = 1s}});
  rig.destination("hook");
  rig.receiver.on_send = [](const Send& send) {
    send.done({{.verdict = Verdict::delivered, .excerpt = send.batch.front().event->body}});
  };
  put_secrets(rig, 1);
  rig.prune();
  rig.restart(Rig::Stop::power_cut);
  REQUIRE(rig.count("SELECT count(*) FROM outbox") == 0);
  const auto excerpt = [&] { return rig.view().attempts_at(Seq{1}, rig.view().lane("hook").id()).at(0).excerpt; };
  REQUIRE(excerpt().find(secret) != std::string::npos);
  ask_to_erase(rig);
  require_wiped(rig);
  CHECK(excerpt().empty());
}

TEST_CASE("erasure: nothing is kept of the reply to an index's write that was under way") {
  Rig rig;
  rig.destination("index", R"({"kind":"scripted_index"})");
  rig.run_for(2s);
  rig.receiver.hold();
  put_secrets(rig, 1);
  REQUIRE(rig.receiver.held.size() == 1);
  rig.engine->eraser().withdraw_through(ask_to_erase(rig));
  rig.receiver.answer(Verdict::delivered);
  const std::string quotation = "It cannot take " + std::string(secret);
  rig.receiver.held.front().done({{.verdict = Verdict::rejected, .error = quotation, .excerpt = quotation}});
  rig.run_for(5s);
  require_wiped(rig);
  CHECK(rig.receiver.documents.empty());
}

TEST_CASE("erasure: it works below the floor, and one that a reader holds up raises an alert until it is done") {
  Rig rig;
  put_secrets(rig, 1);
  auto reader = rig.store->readers().open_another();
  reader->script("BEGIN; SELECT count(*) FROM records");
  rig.free_bytes = 0;
  rig.run_for(2s);
  ask_to_erase(rig);
  while (rig.engine->erase() == 0ms) {
  }
  REQUIRE(!rig.has_alert("erasure_stalled"));
  rig.clock.advance(5min);
  rig.engine->erase();
  REQUIRE(rig.has_alert("erasure_stalled"));
  reader.reset();
  require_wiped(rig);
  CHECK(!rig.has_alert("erasure_stalled"));
}

}  // namespace outboxd::test
