"""One connected browser tab: its camera, its selected agent and its panels."""

from __future__ import annotations

import math
import threading
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from unisim_ros.engine import InputError
from unisim_ros.recording.analysis.lost_time import is_fleet
from unisim_ros.web.drawing import overlays, selected_agent, warehouse
from unisim_ros.web.drawing.bodies import Bodies
from unisim_ros.web.drawing.canvas import Canvas
from unisim_ros.web.drawing.frame import Frame
from unisim_ros.web.drawing.scenery import Scenery
from unisim_ros.web.drawing.shapes import Label, Shapes
from unisim_ros.web.history import History
from unisim_ros.web.panels import tables
from unisim_ros.web.panels.controls import Controls
from unisim_ros.web.panels.inspector import Inspector
from unisim_ros.web.panels.layout import Layout
from unisim_ros.web.panels.widgets import Widgets
from unisim_ros.web.source import Source

FIELD_OF_VIEW = 0.6  # rad, from top to bottom
PICK_ANGLE = 0.015  # rad by which a click may miss a body
LETTER = (7, 15)  # pixels across and up, of a name in the view
LOGS = ("leaderboard", "collisions", "events")
_OUTLOOK = np.array([0.0, -0.6, 0.8])  # from what is looked at to the camera


def overview(scenery: Scenery, aspect: float) -> np.ndarray:
    """Where a camera sees all of it from, relative to its centre."""
    across, deep = (scenery.high - scenery.low) / 2
    slope = math.tan(FIELD_OF_VIEW / 2)
    return _OUTLOOK * (max(across / aspect, deep * _OUTLOOK[2]) / slope - deep * _OUTLOOK[1])


def pick(frame: Frame, origin: np.ndarray, ray: np.ndarray) -> int | None:
    """The row of the agent that a unit ray hits, or nearly hits."""
    radius = frame.agents.radius
    offset = frame.positions + np.outer(radius, (0, 0, 0.4)) - origin
    depth = offset @ ray
    miss = np.linalg.norm(offset - np.outer(depth, ray), axis=1) / (
        radius + PICK_ANGLE * abs(depth)
    )
    miss[~(depth > 0)] = np.inf
    return int(miss.argmin()) if len(miss) and miss.min() <= 1 else None


def legible(labels: dict[str, Label], camera: Any, centre: np.ndarray) -> dict[str, Label]:
    """Without those that would cover an earlier one. The camera is relative to `centre`."""
    if len(labels) < 2:
        return labels
    offsets = np.array([label.position for label in labels.values()]) - centre - camera.position
    with np.errstate(all="ignore"):  # a page may send any pose
        ahead = camera.look_at - camera.position
        right = np.cross(ahead, camera.up_direction)
        axes = np.array([right, np.cross(right, ahead), ahead])
        seen = offsets @ (axes.T / np.linalg.norm(axes, axis=1))
        pixels = seen[:, :2] / seen[:, 2:] * camera.image_height / (2 * np.tan(camera.fov / 2))
        sizes = np.array([(len(label.text) + 1, 1) for label in labels.values()]) * LETTER
        covers = (abs(pixels[:, None] - pixels) < (sizes[:, None] + sizes) / 2).all(axis=2).tolist()
    kept: list[int] = []
    for k, covered in enumerate(covers):
        if not any(covered[earlier] for earlier in kept):
            kept.append(k)
    return {key: label for k, (key, label) in enumerate(labels.items()) if k in kept}


class Viewer:
    def __init__(
        self, client: Any, source: Source, scenery: Scenery, control: bool, wake: threading.Event
    ) -> None:
        self._client, self._source, self._scenery = client, source, scenery
        self.selected: int | None = None  # an id
        self._remark = ""  # why its last request was refused
        self._canvas = Canvas(client.scene, scenery.centre)
        self._canvas.show("scenery", scenery.shapes)
        self._station_names = warehouse.station_names(source.sim.scenario, scenery.unit)
        gui = client.gui
        widgets = self._widgets = Widgets(gui, wake)
        left = gui.add_panel()
        with left.add_tab("Run"):
            self._html = {"status": gui.add_html("")}
            self._controls = (
                Controls(widgets, source, self._present, scenery.unit) if control else None
            )
            self._html |= {name: gui.add_html("") for name in ("prompt", *LOGS)}
        widgets.buttons("Camera", {"Overview": self._show_all, "Follow": self._follow})
        with gui.add_folder("Layers", expand_by_default=False):
            of_fleets = [warehouse.LAYER] * is_fleet(source.sim.scenario)
            self._layers = widgets.switches((*of_fleets, *overlays.LAYERS, *selected_agent.LAYERS))
        gui.add_html(tables.legend(lost_time=bool(of_fleets)))
        self._inspector = Inspector(widgets, self._select_by_name)
        self._layout = Layout(left, gui.main_panel)
        widgets.on_click(client.scene.on_click(), self._click)
        self._following = False
        self._overviews = deque([overview(scenery, 1.0)], maxlen=8)  # at first, the server's own
        self._show_all()
        self._fit_depth()

    @property
    def has_unsettled(self) -> bool:
        """Whether a request will become due by itself."""
        return self._widgets.unsettled

    def attend(self) -> bool:
        """Carries out its requests. True if there were any."""
        asked = False
        for request in self._widgets.requests():
            asked, self._remark = True, ""
            try:
                request()
            except ValueError as error:
                self._remark = str(error)
        return asked

    def draw_bodies(self, frame: Frame, bodies: Bodies, fleet: Shapes) -> None:
        row = self._row()
        if self._following and row is not None:
            self._canvas.move_to(frame.positions[row])
        self._canvas.show("bodies", fleet, grounded=False)
        names = bodies.labels(frame, row) if "Names" in self._layers else {}
        names = legible(names, self._client.camera, self._canvas.centre)
        self._canvas.show("names", {**names}, grounded=False)

    def draw_details(self, frame: Frame, bodies: Bodies, history: History, shared: Shapes) -> None:
        row, canvas = self._row(), self._canvas
        middle = canvas.centre + self._client.camera.look_at
        rows = frame.nearest(middle, overlays.MAX_DETAILED)
        rows = rows if row is None else np.union1d(rows, [row])
        details = overlays.details(frame, bodies, history, rows, self._layers)
        details |= overlays.beacons(frame, bodies, self._distance())
        details |= overlays.rain(frame, middle, self._distance())
        canvas.show("fleet", details | shared)
        canvas.show("stations", self._station_names if "Names" in self._layers else {})
        seen = {} if row is None else selected_agent.shapes_of(frame, row, self._layers)
        # While it is followed these stay with it, however rarely they are drawn.
        canvas.show("selected", {} if self._following else seen)
        canvas.show("followed", seen if self._following else {}, grounded=False)

    def draw_lost_time(self, shapes: Shapes) -> None:
        self._canvas.show("lost", shapes if warehouse.LAYER in self._layers else {})

    def draw_panels(self, frame: Frame, history: History, shared: Mapping[str, str]) -> None:
        controls = self._controls
        prompt = tables.prompt(self._remark or (controls.prompt if controls else ""))
        for name, content in {**shared, "prompt": prompt}.items():
            self._html[name].content = content
        if controls:
            controls.refresh()
        self._inspector.show(frame, history, self._row())
        self._layout.fit(self._aspect())
        if not self._following:
            self._fit_to_window()
        self._fit_depth()

    def _fit_depth(self) -> None:
        """Sets the clipping planes. A page keeps those of an earlier run on the same port."""
        camera = self._client.camera
        camera.far = max(1000.0, 20 * float(np.linalg.norm(overview(self._scenery, 1.0))))
        # Depth is told apart finely enough only with a near plane that suits the distance.
        distance = self._distance()
        if 0 < distance < math.inf and not 30 < distance / max(camera.near, 1e-9) < 300:
            camera.near = distance / 100

    def _distance(self) -> float:
        camera = self._client.camera
        return math.dist(camera.position, camera.look_at)

    def _present(self) -> int | None:
        """The selected id, unless that agent is gone."""
        id = self.selected
        return id if id is not None and self._source.sim.agents.contains([id])[0] else None

    def _row(self) -> int | None:
        id = self._present()
        return None if id is None else int(self._source.sim.agents.index_of(id))

    def _select_by_name(self, name: str) -> None:
        self._select(self._source.sim.agents.find(name.strip()))

    def _select(self, id: int | None) -> None:
        before, self.selected = self.selected, id
        if id is not None and id != before:
            self._follow()

    def _click(self, event: Any) -> None:
        try:
            start, ray = np.array([event.ray_origin, event.ray_direction], float).reshape(2, 3)
        except TypeError:
            return
        if not abs(np.append(start, ray)).max() < 1e12:
            return
        origin, sim = self._canvas.centre + start, self._source.sim
        if self._controls and self._controls.placing:
            if not origin[2] * ray[2] < 0:
                raise InputError("that is not on the floor; click again")
            self._controls.place(origin - origin[2] / ray[2] * ray)
            return
        row = pick(Frame(sim), origin, ray)
        id = None if row is None else int(sim.agents.ids[row])
        self._inspector.name.value = "" if id is None else sim.agents.name_of(id)
        self._select(id)

    def _follow(self) -> None:
        if (row := self._row()) is None:
            raise InputError("select an agent first")
        self._following = True
        whole = overview(self._scenery, self._aspect())
        agents = self._source.sim.agents
        close = 10 + 16 * agents.radius[row] + min(agents.max_speed[row], 35)
        self._look_from(_OUTLOOK * min(close, np.linalg.norm(whole)))

    def _show_all(self) -> None:
        self._following = False
        self._canvas.move_to(self._scenery.centre)
        self._overviews.append(overview(self._scenery, self._aspect()))
        self._look_from(self._overviews[-1])

    def _fit_to_window(self) -> None:
        """Until the viewer moves the camera. The page may report an earlier overview late."""
        camera = self._client.camera

        def is_at(position: np.ndarray) -> bool:
            return math.dist(camera.position, position) < 1e-3 * math.hypot(*position)

        if any(map(is_at, self._overviews)) and not is_at(overview(self._scenery, self._aspect())):
            self._show_all()

    def _aspect(self) -> float:
        """Of what the panels leave of the window."""
        camera = self._client.camera
        return float(max(camera.image_width / max(camera.image_height, 1), 0.3))

    def _look_from(self, position: np.ndarray) -> None:
        camera = self._client.camera
        camera.position, camera.look_at = position, np.zeros(3)
