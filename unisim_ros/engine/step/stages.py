"""The stages of a step, as lists of kernel launches. A stage that no agent needs is empty."""

from __future__ import annotations

from dataclasses import dataclass

from unisim_ros.backends import Launch
from unisim_ros.engine.common.enums import Use

Launches = tuple[Launch, ...]


@dataclass(frozen=True)
class FeatureLaunches:
    """The kernels that the features add to a step. `Feature` says where each list runs."""

    drive: Launches = ()
    move: Launches = ()
    settle: Launches = ()
    report: Launches = ()


@dataclass(frozen=True)
class Needs:
    """What the agents and the scenario use, which decides the stages of a step."""

    plans: bool
    drivers: bool  # other than `command`
    suggestions: bool  # some of those follow suggestions
    walls: bool
    map: bool
    footprints: bool
    agents_block: bool
    walls_block: bool
    goals: bool
    waypoints: bool
    rounds: int  # of the contact response
    pair_list: bool  # the small worlds of a batch test all pairs instead
    features: FeatureLaunches

    @property
    def paths(self) -> bool:
        return self.walls or self.footprints or self.agents_block

    @property
    def broad_phase(self) -> bool:
        """Whether a step keeps the broad phase up to date."""
        return self.pair_list or self.drivers


def step_program(needs: Needs) -> Launches:
    """The launches that advance every world by one time step."""
    return (
        *drive(needs),
        Launch("integrate"),
        *needs.features.move,
        *(build_broad_phase(moving=True) if needs.broad_phase else (Launch("clear_tables"),)),
        *_when(needs.pair_list, "list_pairs"),
        *respond(needs),
        *needs.features.settle,
        *find_contacts(needs),
        *_when(needs.goals, "reach_goals"),
        *_when(needs.map, "detect_map_exits"),
        *needs.features.report,
        Launch("commit_step"),
    )


def drive(needs: Needs) -> Launches:
    return (
        *_when(needs.plans, "follow_plans"),
        *(
            choose(needs, Use.TO_DRIVE)
            if needs.suggestions
            else _when(needs.drivers, "take_commands")
        ),
        *needs.features.drive,
    )


def choose(needs: Needs, use: int) -> Launches:
    planning = ("check_progress", "plan_paths", "keep_paths") if needs.waypoints else ()
    kernels = (*planning, "gather_neighbor_data", "choose_velocities")
    return tuple(Launch(kernel, use) for kernel in kernels)


def follow_fleet_paths(use: int) -> Launches:
    return (Launch("drive_fleet", use),)


def build_broad_phase(moving: bool) -> Launches:
    """Rebuilds the spatial hash, if it is stale. Each launch depends on the one before."""
    return (
        Launch("clear_tables"),
        Launch("set_reference_positions", moving),
        Launch("count_cells"),
        Launch("assign_cell_ranges"),
        Launch("sort_into_cells"),
    )


def respond(needs: Needs) -> Launches:
    if not (needs.agents_block or needs.walls_block):
        return _when(needs.paths, "begin_paths")
    between_agents = ("claim_conflicts", "describe_conflicts") if needs.agents_block else ()
    kernels = (*between_agents, "revise_paths")
    return (
        Launch("begin_paths"),
        *(Launch(kernel, number) for number in range(needs.rounds) for kernel in kernels),
        Launch("end_paths", needs.rounds),
    )


def find_contacts(needs: Needs) -> Launches:
    return Launch("detect_contacts"), *_when(needs.walls, "detect_wall_contacts")


def _when(needed: bool, kernel: str) -> Launches:
    return (Launch(kernel),) if needed else ()
