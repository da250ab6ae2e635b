#include "unit/simulation/restoring.hpp"

#include "replica/succession.hpp"

namespace outboxd::test {
namespace {

/// Where a restore cannot know how far a sequence had come, it goes on from the next multiple of this.
constexpr std::int64_t sequence_leap = 1'000'000;

}  // namespace

std::optional<Problem> restore_box(World& world, Source source) {
  RestoreRequest& request = source.request;
  const bool is_in_place = request.source != world.box.folder.path && !world.dice.one_in(3);
  request.folder = is_in_place ? world.box.folder : DataFolder{world.new_path()};
  request.force = is_in_place;
  request.now = world.box.clock.wall();
  request.nonce = world.box.random.next();
  request.prepare = [](Database& /*database*/) {};
  world.journal.note("{} {}", request.salvages ? "salvage" : "restore", is_in_place ? "in place" : "elsewhere");
  if (!request.fetch) request.succeed = succeed_replaced_box;
  Knowledge known;
  for (const auto& part : world.parts) part->before_restore(request, known);
  try {
    restore(request);
  } catch (const Problem& problem) {
    world.journal.note("that is refused: {}", problem.what());
    return problem;
  }
  world.box.disk.sync();
  world.box.folder = request.folder;

  Books books = source.books();
  books.known.add(known);
  const auto& numbers = world.memory.numbers;
  const auto unknowable = numbers.upper_bound((books.known.highest_number / sequence_leap + 1) * sequence_leap - 1);
  if (unknowable != numbers.begin()) books.known.add({.highest_number = *std::prev(unknowable)});
  // What a damaged folder knew may be unreadable.
  if (is_in_place && !world.is_in_doubt()) books.known.add(world.books.known);
  books.may_skip_numbers = true;
  world.books = std::move(books);
  world.is_restored = true;
  for (const auto& part : world.parts) part->on_restore(is_in_place);
  return std::nullopt;
}

}  // namespace outboxd::test
