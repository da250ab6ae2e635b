#include <unistd.h>

#include <memory>

#include "api/routes.hpp"
#include "backup/backups.hpp"
#include "base/log.hpp"
#include "store/store.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace param {

const FlagParameter allow_damage(
    {.name = "allow_damage", .help = "Back up what is sound of damaged data, instead of answering `data_damaged`"});

}  // namespace param

namespace {

constexpr std::size_t chunk_bytes = 256 * kib;

void send_file(const Descriptor& file, ReplyStream& stream) {
  std::string chunk(chunk_bytes, '\0');
  for (long size = 0; (size = read(file.get(), chunk.data(), chunk.size())) != 0;) {
    if (size < 0) throw storage_problem("read the backup", errno);
    if (!stream.write({chunk.data(), static_cast<std::size_t>(size)})) {
      throw Problem(code::bad_request, "The client stopped reading the backup");
    }
  }
}

void note_download(Store& store) try {
  store.writer().write([](Transaction& transaction) {
    write_counter(transaction.database(), "backup_downloaded_at", millis(transaction.wall()));
  });
} catch (const Problem& problem) {
  // A box that cannot write is the very one whose backup must get out.
  log::warn("The download of a backup was not noted: {}", problem.what());
}

/// The whole file is made first, so that a slow client holds no snapshot open and a failure still has a status.
Reply download(Api& api, const Call& call) {
  const auto file = std::make_shared<Descriptor>(api.backups.make_nameless(call.get(param::allow_damage)));
  return {.content_type = "application/vnd.sqlite3",
          .headers = {{"Content-Disposition", R"(attachment; filename="outboxd-backup.db")"},
                      {"Cache-Control", "no-store"}},
          .stream = [file, &api](ReplyStream& stream) {
            send_file(*file, stream);
            note_download(api.store);
          }};
}

}  // namespace

void add_backup_routes(Router& router, Api& api) {
  router.add(
      {"GET", "/v1/backup", Scope::admin, {param::allow_damage}, [&api](Call& call) { return download(api, call); }});
}

}  // namespace outboxd
