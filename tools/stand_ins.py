"""Source packages that stand in for ROS interface packages where the real ones are absent."""

import re
from dataclasses import dataclass
from pathlib import Path

PACKAGES = ("tf2_msgs", "simulation_interfaces")
TABLE = Path(__file__).with_name("stand_ins.txt")

MANIFEST = """<?xml version="1.0"?>
<package format="3">
  <name>{package}</name>
  <version>0.0.0</version>
  <description>A stand-in with the wire format of the real package.</description>
  <maintainer email="maintainers@users.noreply.unisimros.example">\
unisim_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""

PROJECT = """cmake_minimum_required(VERSION 3.20)
project({package})
foreach(dependency ament_cmake rosidl_default_generators geometry_msgs std_msgs)
  find_package(${{dependency}} REQUIRED)
endforeach()
rosidl_generate_interfaces({package} {files} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
"""


@dataclass(frozen=True)
class Interface:
    name: str  # such as tf2_msgs/msg/TFMessage
    type_hash: str  # of the real type
    definition: str


def interfaces(package: str) -> list[Interface]:
    rows = re.findall(rf"^({package}/\S+) (\S+)\n((?:  .*\n)+)", TABLE.read_text(), re.MULTILINE)
    return [
        Interface(name, type_hash, "".join(f"{item.strip()}\n" for item in re.split("[;\n]", body)))
        for name, type_hash, body in rows
    ]


def source_files(package: str) -> dict[str, str]:
    """The text of each file of the stand-in, by its path inside the package."""
    definitions = {}
    for interface in interfaces(package):
        _, kind, name = interface.name.split("/")
        definitions[f"{kind}/{name}.{kind}"] = interface.definition
    return {
        "package.xml": MANIFEST.format(package=package),
        "CMakeLists.txt": PROJECT.format(package=package, files=" ".join(definitions)),
        **definitions,
    }
