#include "unit/simulation/simulation.hpp"

#include <algorithm>

#include "unit/simulation/world.hpp"

namespace outboxd::test {
namespace {

constexpr int settling_rounds_max = 12;

/// Each seed leaves some actions out and has much of others, so that rare ones meet.
std::vector<const Action*> draw_urn(World& world) {
  std::vector<const Action*> urn;
  for (const Action& action : world.actions) {
    const int factor = world.dice.one_of({action.weight >= 20 ? 1 : 0, 1, 1, 1, 1, 2, 4});
    const int lots = action.weight * factor;
    urn.insert(urn.end(), static_cast<std::size_t>(lots), &action);
  }
  return urn;
}

void conclude(World& world) {
  const auto for_each_part = [&](void (Part::*call)()) {
    for (const auto& part : world.parts) {
      if (!world.journal.has_fault()) (*part.*call)();
    }
  };
  world.journal.note("the world heals");
  for_each_part(&Part::heal);
  if (world.is_in_doubt() && !world.journal.has_fault()) world.act("reckon");
  for (int round = 0, quiet = 0; quiet < 2 && round < settling_rounds_max && !world.journal.has_fault(); ++round) {
    world.wait(round == 1 ? 25h : round % 2 == 0 ? Duration(11min) : 9h, 2);
    const auto settled = std::ranges::count_if(world.parts, &Part::settle);
    quiet = settled == std::ssize(world.parts) ? quiet + 1 : 0;
  }
  for_each_part(&Part::compare);
  for_each_part(&Part::judge);
}

}  // namespace

std::string simulate(std::uint64_t seed, const SimulationSettings& settings) {
  World world(seed, settings.is_aloud);
  try {
    const auto urn = draw_urn(world);
    for (int step = 0; step < settings.steps && !world.journal.has_fault(); ++step) world.act(*world.dice.among(urn));
    if (!world.journal.has_fault()) conclude(world);
  } catch (const NothingLeft&) {
    world.journal.note("nothing is left to start from");
  } catch (const std::exception& error) {
    world.journal.demand(false, "an exception: {}", error.what());
  }
  return world.journal.report();
}

}  // namespace outboxd::test
