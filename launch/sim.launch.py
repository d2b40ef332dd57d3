"""Starts the simulator, and RViz if asked. Every parameter of the node is an argument here."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import yaml
from ament_index_python import get_package_share_path
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

from unisim_ros.ros.parameters import PARAMETERS, Parameter, Value
from unisim_ros.scenario import Scenario

CONFIG = get_package_share_path("unisim_ros") / "config"
BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


def typed(parameter: Parameter, text: str) -> Value:
    kind = type(parameter.default)
    try:
        value = BOOLEANS[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        value = text
    return parameter.check(value)


def overrides_file(node: str, values: dict[str, Value]) -> str:
    """launch_ros would leave text such as 1e3 or y unquoted, and ROS would not read it as text."""
    with NamedTemporaryFile("w", encoding="utf-8", prefix="unisim_", delete=False) as file:
        json.dump({node: {"ros__parameters": values}}, file, ensure_ascii=False)
    return file.name


def file_settings(section: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(section, dict):
        for key, value in section.items():
            yield from value.items() if key == "ros__parameters" else file_settings(value)


def rviz(arguments: dict[str, str], settings: dict[str, Any]) -> Node:
    """RViz, with its goal tool, scan and TF turned from the layout's robot1 to the chosen agent."""
    if settings["replay"]:
        from unisim_ros.recording import Recording

        listed = Recording(settings["replay"], settings["replay_run"]).scenario.agents
    else:
        listed = Scenario.load(settings["scenario"]).agents
    names = [a.name or f"agent_{number}" for number, a in enumerate(listed) if a.topics]
    agent = arguments["rviz_agent"] or next(iter(names), "")
    remappings = []
    if agent:
        remappings += [(f"robot1/{topic}", f"{agent}/{topic}") for topic in ("goal_pose", "scan")]
    if agent in names and settings["tf_layout"] == "namespaced":
        remappings += [(f"/{topic}", f"{agent}/{topic}") for topic in ("tf", "tf_static")]
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=arguments["namespace"],
        arguments=["-d", arguments["rviz_config"]],
        parameters=[{"use_sim_time": settings["publish_clock"]}],
        remappings=remappings,
        output="screen",
    )


def finish(event: ProcessExited, context: LaunchContext) -> list[Action]:
    """Ends the launch with the simulator. Only an exception makes `ros2 launch` itself fail."""
    if context.is_shutdown:
        return []
    if event.returncode != 0:
        raise RuntimeError(f"the simulator exited with status {event.returncode}")
    return [Shutdown(reason="the simulator has finished")]


def start(context: LaunchContext) -> list[Action]:
    arguments = context.launch_configurations
    params_file = Path(arguments["params_file"]).expanduser()
    if not params_file.is_file():
        raise ValueError(f"params_file: there is no file {params_file}")
    given = {name: typed(p, arguments[name]) for name, p in PARAMETERS.items() if arguments[name]}
    namespace = prefix_namespace(arguments.get("ros_namespace"), arguments["namespace"])
    node = make_namespace_absolute(prefix_namespace(namespace, "unisim"))
    simulator = Node(
        package="unisim_ros",
        executable="simulator",
        name="unisim",
        namespace=arguments["namespace"],
        parameters=[params_file, *([overrides_file(node, given)] if given else [])],
        output="screen",
        on_exit=finish,
    )
    if not IfCondition(LaunchConfiguration("rviz")).evaluate(context):
        return [simulator]
    settings = {name: parameter.default for name, parameter in PARAMETERS.items()}
    settings.update(file_settings(yaml.safe_load(params_file.read_bytes())), **given)
    return [rviz(arguments, settings), simulator]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        (name, "", f"{p.description} Overrides params_file; built in: {json.dumps(p.default)}.")
        for name, p in PARAMETERS.items()
    ]
    arguments += [
        ("params_file", str(CONFIG / "unisim.yaml"), "The node's parameter file."),
        ("namespace", "", "The namespace of the node, its topics and RViz."),
        ("rviz", "false", "Start RViz too."),
        ("rviz_config", str(CONFIG / "unisim.rviz"), "The RViz layout."),
        ("rviz_agent", "", "Whose goal RViz sets and whose scan it shows; else the first agent's."),
    ]
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, default, description in arguments
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=start)])
