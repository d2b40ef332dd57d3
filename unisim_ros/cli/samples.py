"""List the sample scenarios and their files."""

from __future__ import annotations

import argparse
import json

from unisim_ros.cli.options import add_json
from unisim_ros.cli.output import SUCCESS
from unisim_ros.scenario import sample_scenarios


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_json(parser)


def execute(arguments: argparse.Namespace) -> int:
    files = {name: str(path) for name, path in sample_scenarios().items()}
    width = max(map(len, files), default=0)
    table = "\n".join(f"{name:{width}}  {path}" for name, path in files.items())
    print(json.dumps(files) if arguments.json else table)
    return SUCCESS
