"""A planner without ROS, which is run as the node would run it. It drives `robot` straight on."""

from dataclasses import dataclass
from types import SimpleNamespace

from unisim_ros import Simulation
from unisim_ros.engine.inputs import Command
from unisim_ros.recording import Judge, Recorder


@dataclass(frozen=True)
class Straight:
    speed: float = 1.0
    stops_within: float = 0.0  # m of any body
    crashes_with: tuple[int, ...] = ()  # seeds
    crashes_near: tuple[str, ...] = ()  # within 1 m of these agents, each at a line of its own

    def run(self, scenario, steps, logs, record, warn=None):
        sim = Simulation(scenario, "cpu", threads=1)
        judge, robot = Judge(sim), sim.agents.id_of("robot")
        log, crashes = "driving\n", False
        recorder = Recorder(sim, record)
        while sim.steps < steps and not (judge.settled or crashes):
            stops = self.stops_within and sim.proximity()["clearance"][robot] < self.stops_within
            sim.apply(Command([robot], [0 if stops else self.speed], [0]))
            sim.step()
            crashes = scenario.seed in self.crashes_with and sim.steps == 2
            places = dict(zip(sim.agents.names, sim.state.x + 1j * sim.state.y))
            for line, name in enumerate(self.crashes_near):
                if name in places and abs(places[name] - places["robot"]) <= 1:
                    log += f'  File "p.py", line {line}, in f\n    a[3]\nKeyError: 3\n'
                    crashes = True
        (logs / "planner_1.log").write_text(log)
        recorder.close(("the run lasts its duration", "it was ended") if crashes else None)
        verdict = judge.verdict()
        if crashes:
            cause = "p exited with status 1. Its last output:\nTraceback\nKeyError: 3"
            verdict = verdict.with_failure("no program crashes", cause)
        return SimpleNamespace(verdict=verdict)
