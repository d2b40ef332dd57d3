"""The dashboard, which updates its viewers from the stepping thread within a CPU time budget."""

from __future__ import annotations

import threading
import time
from collections import deque
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from unisim_ros.engine import Simulation, StepResult, describe_troubles
from unisim_ros.web import server
from unisim_ros.web.drawing import overlays, warehouse
from unisim_ros.web.drawing.bodies import Bodies
from unisim_ros.web.drawing.frame import Frame, version_of
from unisim_ros.web.drawing.scenery import Scenery
from unisim_ros.web.drawing.shapes import BLUE
from unisim_ros.web.drawing.zones import door_shapes
from unisim_ros.web.history import History, Past
from unisim_ros.web.panels import tables
from unisim_ros.web.playback import Playback
from unisim_ros.web.rate_limiter import RateLimiter
from unisim_ros.web.source import Source
from unisim_ros.web.viewer import FIELD_OF_VIEW, Viewer, overview

DEFAULT_PORT = 8080
FRAME_PERIOD = 1 / 30  # s of real time, at least
FORECAST_SAMPLES = 500
_ANSWER_PERIOD = 0.25  # s of real time between requests that are shown at once, whatever it costs
_LOOK_PERIOD = 0.004  # s of real time between looks at what is due, for steps shorter than that


def attach(
    source: Source,
    host: str = server.LOOPBACK,
    port: int = DEFAULT_PORT,
    control: bool | None = None,
) -> Dashboard:
    """Starts to listen. Unless `control` says otherwise, only 127.0.0.1 gives viewers control.

    Port 0 is any free one. Raises `ValueError` if it cannot listen, and `ImportError`.
    """
    if find_spec("viser") is None:
        raise ImportError(f"the dashboard needs viser: {server.REMEDY}")
    if source.sim.worlds is not None:
        raise ValueError("the dashboard shows a single world, not a batch")
    host = server.LOOPBACK if host == "localhost" else host
    return Dashboard(source, host, port, host == server.LOOPBACK if control is None else control)


def _result_of_race(sim: Simulation) -> str:
    """Nothing while there is none."""
    if not sim.scenario.track or not len(board := sim.leaderboard()):
        return ""
    over, leader = bool(sim.race_over()), board[0]
    if np.isnan(leader.finish_time):
        return "The race is over, and nobody has finished." * over
    won = f"{sim.agents.name_of(int(leader.id))} has won, in {leader.finish_time:.2f} s."
    return f"The race is over: {won}" if over else won


class Dashboard:
    """Use it on the thread that steps the source. No call waits for a browser.

    viser keeps only the newest unsent value of each property, and a page has a bounded set of
    properties. So a slow viewer misses frames, and takes no more memory than any other.
    """

    def __init__(self, source: Source, host: str, port: int, control: bool) -> None:
        self.source, self.control = source, control
        self._scenery = Scenery(source.sim)
        self._history = History()
        self._viewers: dict[int, Viewer] = {}
        self._wake = threading.Event()
        # Each job, with the share of the thread that it may take from a simulation in a hurry.
        self._paces = {
            self._sample_trails: RateLimiter(FRAME_PERIOD, 0.003),
            self._sample_plots: RateLimiter(FRAME_PERIOD, 0.005),
            self._draw_bodies: RateLimiter(FRAME_PERIOD, 0.05, rushed=1 / 15),
            self._draw_details: RateLimiter(FRAME_PERIOD, 0.008),
            self._draw_lost_time: RateLimiter(1.0, 0.003),
            self._forecast: RateLimiter(2.0, 0.004),
            self._draw_panels: RateLimiter(0.25, 0.006),
        }
        self._frame = Frame(source.sim)
        self._bodies = Bodies(source.sim.agents)
        self._chances: dict[int, float] = {}
        self._progress: deque[tuple[float, float]] = deque()  # real and simulated seconds
        self._next_look = self._next_answer = 0.0
        self._hurried = False
        listener = server.listen(host, port)
        shown = {"0.0.0.0": server.LOOPBACK, "::": "::1"}.get(host, host)
        self.url = f"http://{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}"
        with ExitStack() as on_failure:
            on_failure.enter_context(listener)
            self._guarded = server.GuardedServer(listener, host)
            on_failure.pop_all()
        self._server = self._guarded.server
        self._decorate()
        self._follow(source.sim, source.past() if isinstance(source, Playback) else None)
        if isinstance(source, Playback):
            source.jump_listeners.append(self._follow)

    def __enter__(self) -> Dashboard:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def viewers(self) -> int:
        return len(self._viewers)

    def attend(self) -> None:
        """Carries out viewers' requests, and then draws. Call it at least 20 times a second."""
        if self._wake.is_set() or any(viewer.has_unsettled for viewer in self._viewers.values()):
            self._wake.clear()
            changed = self._admit()
            for viewer in self._viewers.values():
                changed |= viewer.attend()
            now = time.monotonic()
            if changed and (self.source.paused or now > self._next_answer):
                self._next_look, self._next_answer = 0.0, now + _ANSWER_PERIOD
                for limiter in self._paces.values():
                    limiter.make_due()
        self.draw()

    def wait(self, seconds: float) -> None:
        """Sleeps that long, or until there is something to attend to."""
        self._wake.wait(seconds)

    def draw(self) -> None:
        """Sends what is due. It changes nothing, so it may follow any step."""
        if not self._viewers or (now := time.monotonic()) < self._next_look:
            return
        self._next_look = now + _LOOK_PERIOD
        sim = self.source.sim
        flashing = now - self._history.collided_at < overlays.FLASH
        version = version_of(sim), self.source.paused, now if flashing else 0
        due = [
            job for job, limiter in self._paces.items() if limiter.due(now, version, self._hurried)
        ]
        if not due:
            return
        if self._frame.version != version_of(sim):
            self._frame = Frame(sim)
        if self._bodies.agents is not sim.agents:
            self._bodies = Bodies(sim.agents)
        with ExitStack() as together:
            for client in self._server.get_clients().values():
                together.enter_context(client.atomic())
            for job in due:
                with self._paces[job].run(now, version):
                    job(now)

    def close(self) -> None:
        self._history.close()
        self._viewers.clear()
        if isinstance(self.source, Playback) and self._follow in self.source.jump_listeners:
            self.source.jump_listeners.remove(self._follow)
        self._guarded.close()

    def _decorate(self) -> None:
        server, scene = self._server, self._server.scene
        server.gui.configure_theme(
            dark_mode=True, show_logo=False, show_share_button=False, brand_color=BLUE
        )
        server.gui.set_panel_label("unisim")
        server.gui.add_html(tables.STYLE)
        scene.configure_environment_map(None)
        scene.configure_default_lights(False, False)
        scene.add_light_ambient("/sky", intensity=1.5)
        scene.add_light_directional("/sun", intensity=2.2, position=(-0.5, -0.3, 1.0))
        position, camera = overview(self._scenery, 1.0), server.initial_camera
        camera.position, camera.look_at, camera.fov = position, (0, 0, 0), FIELD_OF_VIEW

        async def wake(_: object) -> None:
            self._wake.set()

        server.on_client_connect(wake)
        server.on_client_disconnect(wake)
        self._wake.set()

    def _follow(self, sim: Simulation, past: Past | None) -> None:
        self._history.follow(sim, past)
        self._progress.clear()
        if isinstance(self.source, Playback):
            sim.step_listeners.append(self._sample_on_the_way)

    def _admit(self) -> bool:
        """True if a viewer has come."""
        clients = self._server.get_clients()
        self._viewers = {id: viewer for id, viewer in self._viewers.items() if id in clients}
        new = clients.keys() - self._viewers.keys()
        for id in new:
            with clients[id].atomic():
                viewer = Viewer(clients[id], self.source, self._scenery, self.control, self._wake)
            self._viewers[id] = viewer
        self._history.watched = bool(self._viewers)
        return bool(new)

    def _sample_on_the_way(self, result: StepResult) -> None:
        """A jump in a recording takes many steps, with no `draw` between them."""
        if isinstance(self.source, Playback) and self.source.jumping:
            self._sample_trails(0.0)
            self._sample_plots(0.0)

    def _sample_trails(self, now: float) -> None:
        self._history.sample_trails(self.source.sim)

    def _sample_plots(self, now: float) -> None:
        selected = [viewer.selected for viewer in self._viewers.values()]
        self._history.sample_plots(self.source.sim, [id for id in selected if id is not None])

    def _draw_bodies(self, now: float) -> None:
        fleet = self._bodies.shapes(self._frame, overlays.alarmed(self._frame, self._history, now))
        for viewer in self._viewers.values():
            viewer.draw_bodies(self._frame, self._bodies, fleet)

    def _draw_details(self, now: float) -> None:
        shared = overlays.collisions(self._frame, self._history, self._scenery.unit, now)
        shared |= overlays.troubles(self._frame)
        shared |= door_shapes(self._frame.sim, self._scenery.unit)
        for viewer in self._viewers.values():
            viewer.draw_details(self._frame, self._bodies, self._history, shared)

    def _draw_lost_time(self, now: float) -> None:
        if lost := self._history.lost:
            shapes = warehouse.lost_time(lost, self._scenery.unit)
            for viewer in self._viewers.values():
                viewer.draw_lost_time(shapes)

    def _draw_panels(self, now: float) -> None:
        source, sim, history = self.source, self.source.sim, self._history
        remarks = [source.refusal, "" if self.control else "View only."]
        remarks += [_result_of_race(sim)]
        remarks += [f"Rain: {sim.rain:.0%}"] if sim.rain else []
        title = Path(sim.scenario.source).name
        if isinstance(source, Playback):
            title = source.recording.path.resolve().name
            remarks += [*source.replay.remarks, str(source.replay.difference or "")]
        remarks += describe_troubles(list(self._frame.troubles.values()))
        shared = {
            "status": tables.status(title, sim, self._measure_factor(now), remarks),
            "leaderboard": tables.leaderboard(sim, self._chances),
            "collisions": tables.collisions(sim, history.collisions),
            "events": tables.events(sim, history.events),
        }
        for viewer in self._viewers.values():
            viewer.draw_panels(self._frame, history, shared)

    def _forecast(self, now: float) -> None:
        sim = self.source.sim
        if sim.scenario.track:
            forecast = sim.forecast(FORECAST_SAMPLES)
            self._chances = dict(zip(forecast["id"].tolist(), forecast["win_probability"].tolist()))

    def _measure_factor(self, now: float) -> float | None:
        """Over the last two seconds of playing."""
        source, progress = self.source, self._progress
        if source.paused:
            progress.clear()
            self._hurried = False
            return None
        progress.append((now, source.sim.ticks * source.sim.dt))
        while len(progress) > 2 and now - progress[1][0] > 2:
            progress.popleft()
        real, simulated = np.subtract(progress[-1], progress[0]).tolist()
        factor = simulated / real if real else source.speed
        self._hurried = not source.speed or factor < 0.9 * source.speed
        return float(factor)
