"""Imports point one way, and only the node needs ROS."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "unisim_ros"
# A folder may import those of earlier rows.
LAYERS = [
    {"backends"},
    {"scenario"},
    {"engine"},
    {"wire"},
    {"recording"},
    {"learning", "web"},
    {"ros", "cli"},
]
ROS_ONLY = ("rclpy", "unisim_ros.msg", "unisim_ros.srv")
FOLDERS = sorted(path.parent.name for path in PACKAGE.glob("*/__init__.py"))


def imports_in(folder):
    """Every (file, module) that it imports, in functions too."""
    for path in (PACKAGE / folder).rglob("*.py"):
        package = path.relative_to(PACKAGE.parent).parts[:-1]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((path.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = list(package[: len(package) + 1 - node.level]) if node.level else []
                base += [node.module] if node.module else []
                yield from ((path.name, ".".join([*base, alias.name])) for alias in node.names)


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_imports_only_lower_layers(folder):
    layer = next(k for k, names in enumerate(LAYERS) if folder in names)
    barred = set().union(*LAYERS[layer:]) - {folder}
    imports = list(imports_in(folder))
    assert imports
    prefixes = tuple(f"unisim_ros.{name}." for name in barred)
    assert [found for found in imports if f"{found[1]}.".startswith(prefixes)] == []


@pytest.mark.parametrize("folder", FOLDERS)
def test_only_the_node_imports_ros(folder):
    found = [pair for pair in imports_in(folder) if pair[1].startswith(ROS_ONLY)]
    assert bool(found) == (folder == "ros"), found
