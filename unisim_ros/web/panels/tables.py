"""The panels' HTML. Every text passes through `escape` here; Markdown would run it as code."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import Any

import numpy as np

from unisim_ros.engine import NOBODY, Simulation
from unisim_ros.web.drawing.shapes import AMBER, RED, WHITE, agent_colours
from unisim_ros.web.drawing.warehouse import SHADES
from unisim_ros.web.history import Log

MAX_RANKED = 50
_NAMING = ("car", "who", "between")  # columns that may break within a word, as no number may

STYLE = """<style>
.mantine-Button-root[data-size=compact-xs] {padding-inline: .35em}
.uplot .u-title {font-size: .78em}
.unisim {padding: 0 .8em .6em; font-size: .78em; font-variant-numeric: tabular-nums}
.unisim table {width: 100%; border-collapse: collapse}
.unisim td, .unisim th {padding: .1em .5em .1em 0; text-align: left; vertical-align: top}
.unisim .name, .unisim h4, #unisim-agent td {overflow-wrap: anywhere}
.unisim td i {float: left; margin-top: .45em}
.unisim th, .unisim small {color: #8d94a3; font-weight: 400; font-size: .92em; white-space: nowrap}
.unisim td:first-child {white-space: nowrap}
.unisim h4 {margin: .5em 0 .3em; font-size: 1.1em}
.unisim i {display: inline-block; width: .7em; height: .7em; margin-right: .4em; border-radius: 1em}
.unisim .figures {display: grid; grid-template-columns: repeat(3, 1fr); gap: .3em .6em}
.unisim .figures b {display: block; font-size: 1.35em; font-weight: 600; color: #eef1f6}
.unisim .log {max-height: 19.3em; overflow-y: auto}
.unisim .remark {margin-top: .5em; color: #ffb02e; overflow-wrap: anywhere}
#unisim-prompt {position: sticky; bottom: 0; background: var(--mantine-color-body)}
div:has(> #unisim-prompt) {display: contents}
</style>"""


class _Markup(str):
    """HTML of our own."""


def _safe(text: object) -> str:
    if isinstance(text, _Markup):
        return text
    # A file's name may hold bytes that are not UTF-8, which cannot be sent.
    return escape(str(text).encode(errors="replace").decode())


def _dot(colour: Iterable[int], text: str) -> _Markup:
    return _Markup(f'<i style="background:#{bytes(colour).hex()}"></i>{_safe(text)}')


def _block(kind: str, content: str, title: str = "") -> str:
    heading = f"<h4>{_safe(title)}</h4>" if title else ""
    return f'<div class="unisim" id="unisim-{kind}">{heading}{content}</div>'


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = ['<td class="name">' if name in _NAMING else "<td>" for name in header]
    lines = ("".join(f"{td}{_safe(text)}</td>" for td, text in zip(cells, row)) for row in rows)
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    head = "".join(f"<th>{name}</th>" for name in header)
    return f"<table><tr>{head}</tr>{body}</table>" if body else "<small>None so far.</small>"


def status(title: str, sim: Simulation, factor: float | None, remarks: Iterable[str]) -> str:
    """`factor` is the real-time factor, or None while paused."""
    figures = {
        "time": f"{sim.time:,.2f} s",
        "step": f"{sim.steps:,}",
        "real time": "paused" if factor is None else f"{factor:,.{2 * (factor < 100)}f}\u00d7",
        "agents": f"{len(sim.agents):,}",
        "collisions": f"{sim.collision_count:,}",
        "goals reached": f"{sim.goals_reached:,}",
    }
    if sim.scenario.tasks:
        report = sim.task_report()
        figures["tasks done"], figures["an hour"] = f"{report.done:,}", f"{report.per_hour:,.0f}"
        figures["waiting"] = "" if math.isnan(report.waiting) else f"{report.waiting:.0%}"
        remarks = [*remarks, f"The fleet has jammed: {report.jam}." * report.jammed]
    cells = "".join(f"<div><small>{k}</small><b>{_safe(v)}</b></div>" for k, v in figures.items())
    said = "".join(f'<div class="remark">{_safe(remark)}</div>' for remark in remarks if remark)
    return _block("status", f'<div class="figures">{cells}</div>{said}', title)


def prompt(text: str) -> str:
    return _block("prompt", f'<div class="remark">{_safe(text)}</div>') if text else ""


def legend(lost_time: bool = False) -> str:
    keys = [_dot(AMBER, "commanded"), _dot(WHITE, "suggested"), _dot(RED, "collision")]
    if lost_time:
        shades = "".join(_dot(colour, "") for _, colour in SHADES)
        keys.append(_Markup(f"<br>{shades} time lost, from little to most"))
    return _block("legend", " &ensp; ".join(keys))


def agent(name: str, facts: Iterable[tuple[str, str]]) -> str:
    rows = "".join(f"<tr><th>{_safe(k)}</th><td>{_safe(v)}</td></tr>" for k, v in facts)
    return _block("agent", f"<table>{rows}</table>", name)


def nobody(named: bool = False) -> str:
    """`named`: a name has been typed."""
    unknown = '<div class="remark">No agent has that name.</div>' * named
    return _block("agent", f"<small>Click an agent, or type its name.</small>{unknown}")


def _lines(sim: Simulation, log: Log, *fields: str) -> Iterator[tuple[Any, ...]]:
    """Newest first: the time, the agents' names, and those fields."""
    records = log.read()[::-1]
    columns = (records[field].tolist() for field in ("time", "a", "b", *fields))
    for time, a, b, *rest in zip(*columns):
        names = (log.names.get(id) or sim.agents.name_of(id) for id in (a, b) if id != NOBODY)
        yield f"{time:.2f}", ", ".join(names), *rest


def collisions(sim: Simulation, log: Log) -> str:
    rows = [(time, who, f"{speed:.2f}") for time, who, speed in _lines(sim, log, "speed")]
    count = sim.collision_count
    title = "Collisions" + f", the last {len(rows)} of {count:,}" * (0 < len(rows) < count)
    table = _table(("s", "between", "m/s"), rows)
    return _block("collisions", f'<div class="log">{table}</div>', title)


def events(sim: Simulation, log: Log) -> str:
    rows = [
        (time, f"{kind} {cause}".replace("_", " "), who, f"{value:.3g}")
        for time, who, kind, cause, value in _lines(sim, log, "kind", "cause", "value")
    ]
    table = _table(("s", "event", "who", "value"), rows)
    return _block("events", f'<div class="log">{table}</div>', "Events")


def leaderboard(sim: Simulation, chances: dict[int, float]) -> str:
    """`chances` are those of winning, by id. Without a race it is empty."""
    if not sim.scenario.track or not len(board := np.asarray(sim.leaderboard())[:MAX_RANKED]):
        return ""

    def seconds(value: float, sign: str = "") -> str:
        return f"{value:{sign}.2f}" if math.isfinite(value) else ""

    colours = agent_colours(board["id"], len(sim.agents.scene.ids))
    rows = [
        (
            car["position"],
            _dot(colour, sim.agents.name_of(int(car["id"]))),
            car["laps"],
            seconds(car["gap"], "+") if car["position"] > 1 else "",
            seconds(car["best_lap"]),
            f"{chances[car['id']]:.0%}" if car["id"] in chances else "",
        )
        for car, colour in zip(board, colours)
    ]
    header = ("", "car", "laps", "gap", "best", "to win")
    return _block("leaderboard", f'<div class="log">{_table(header, rows)}</div>', "Leaderboard")
