"""Scenes in which some seeds collide and some do not."""

from pathlib import Path

FLEET = """\
dt: 0.1
map: room.map
avoidance: {method: none}
defaults: {max_speed: 1}
crowds:
  - {name: cart, count: 3}
"""
ROOM = "type octile\nheight 8\nwidth 8\nmap\n" + "........\n" * 7 + ".......@\n"
OPEN_FLOOR = {"dt": 0.1, "avoidance": {"method": "none"}, "crowds": [{"count": 3, "area": [6, 6]}]}


def write_fleet(folder):
    folder.mkdir(exist_ok=True)
    (folder / "room.map").write_text(ROOM)
    (folder / "fleet.yaml").write_text(FLEET)
    return folder / "fleet.yaml"


def tables_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.csv")}
