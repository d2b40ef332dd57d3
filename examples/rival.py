"""A racing plugin: it brakes for bends, and passes on the side that has room.

unisim run examples/rival.yaml --duration 180
"""

import numpy as np

from unisim_ros import Controller, View
from unisim_ros.engine.racing.view import TrackView

LOOKS = np.linspace(0, 1, 40) ** 2  # where it reads the track, as shares of its longest stop
LINES = np.linspace(-1, 1, 9)  # those that it may take, as shares of the room on either side


class Rival(Controller):
    """`nerve` is the share of its grip that it plans to use. `headway` is in seconds."""

    def __init__(self, nerve: float = 0.7, headway: float = 0.3) -> None:
        self.nerve, self.headway = nerve, headway

    def act(self, view: View) -> np.ndarray:
        size, top = view.parameter("radius"), view.parameter("max_speed")
        track = view.track(LOOKS * top.max() ** 2 / 8)
        v, grip = np.maximum(view.v, 1.0), self.nerve * track.grip[:, None]
        braking, rows = 0.6 * grip, np.arange(len(view))

        # The fastest speed from which it can slow down for every bend.
        bend = track.curvature / np.maximum(1 - track.curvature * track.offset[:, None], 0.3)
        room = np.maximum(track.ahead - 2 * view.dt * v[:, None], 0)
        squares = grip / np.maximum(abs(bend), 1e-6) + 2 * braking * room
        pace = np.minimum(np.sqrt(squares.min(axis=1)), top)

        line, speed = self.choose_line(view, track, pace[:, None], braking)

        # It follows the bend, and turns its course toward that line.
        steepest = np.minimum(2.5 / v, 0.7)
        approach = (line - track.offset) / np.maximum(0.8 * v, 1.5 * size)
        course = track.heading_error + np.arctan2(view.lateral, v)
        soon = np.searchsorted(track.ahead, view.dt * v).clip(max=len(LOOKS) - 1)
        omega = v * bend[rows, soon] + 4 * (approach.clip(-steepest, steepest) - course)
        omega = omega.clip(-0.95 * track.grip / v, 0.95 * track.grip / v)

        # Braking and accelerating get the grip that the turn leaves.
        spare = 0.95 * view.dt * np.sqrt(np.maximum(track.grip**2 - (v * omega) ** 2, 1.0))
        return np.column_stack([speed.clip(view.v - spare, view.v + spare), omega])

    def choose_line(
        self, view: View, track: TrackView, pace: np.ndarray, braking: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The offset to steer for, and the speed to keep. The axes are (row, line, neighbour)."""
        size, own, v = (a[:, None] for a in (view.parameter("radius"), track.offset, view.v))
        soon = track.ahead <= 2 * np.maximum(v, 1.0)
        left, right = (
            np.maximum(np.where(soon, side, np.inf).min(axis=1, keepdims=True) - size, 0)
            for side in (track.left, track.right)
        )
        lines = np.column_stack([LINES * np.where(LINES > 0, left, right), own])

        # The speed that the cars ahead allow on each line. The last line is its present one.
        near = view.neighbors(8)
        there, reach = near.id >= 0, size + near.radius
        gap = near.along - reach - self.headway * v
        allowed = np.sqrt(np.maximum(np.maximum(near.vx, 0) ** 2 + 2 * braking * gap, 0))
        allowed = np.where(there & (near.along > 0), allowed, np.inf)[:, None]
        wide = (0.4 * size + np.minimum(near.radius, 0.7 * size))[:, None]
        in_line = abs(lines[..., None] - near.offset[:, None]) < wide
        speeds = np.minimum(np.where(in_line, allowed, np.inf).min(axis=2), pace)

        # It takes the quickest that cuts across no car beside it, or closing from behind.
        behind = 1.2 * reach + 1.5 * np.maximum(near.vx - v, 0)
        beside = (there & (-behind < near.along) & (near.along < 1.2 * reach))[:, None]
        moves, apart = (lines - own)[..., None], (near.offset - own)[:, None]
        cuts = beside & (moves * apart > 0) & (2 * abs(moves) > abs(apart) - 1.4 * wide)
        merit = speeds - (0.3 * abs(lines - own) + 0.4 * abs(lines)) / size
        merit[:, -1:] -= np.where((own > left) | (-own > right), 99, 0.1)
        best = np.arange(len(view)), np.where(cuts.any(axis=2), -np.inf, merit).argmax(axis=1)

        # Behind a standing car it creeps on, or it could never steer round.
        creep = np.minimum(speeds[best], 0.5 * np.sqrt(size[:, 0]))
        return lines[best], np.maximum(speeds[:, -1], creep)
