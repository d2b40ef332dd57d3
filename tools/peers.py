"""A virtual environment for each simulator that bench/peers/ runs, since their NumPys differ."""

from functools import partial

from tools.environment import REQUIREMENTS, Environment, install_apart
from tools.steps import locked, refresh

# Of tools/requirements/peer-*.txt, each with its options for pip.
PEERS = {"ir-sim": (), "jupedsim": ("--no-deps",), "pybullet-fleet": ()}
PROVIDED = "UNISIM_PEERS"  # the folder that holds them, as ./dev passes it on


def provide_peers(env: dict[str, str]) -> None:
    environment = Environment.detect()
    home, python = environment.work / "peers", environment.python
    with locked(home):
        for name, options in PEERS.items():
            folder, listed = home / name, REQUIREMENTS / f"peer-{name}.txt"
            wanted = (f"--requirement={listed}", *options)
            install = partial(install_apart, python, folder, wanted, f"{name}, to compare with")
            refresh(folder / "packages.stamp", [str(python), listed], install)
    env[PROVIDED] = str(home)
