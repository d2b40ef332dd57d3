"""Starts Nav2 for one robot of a simulator that is already running."""

from ament_index_python import get_package_share_path, get_packages_with_prefixes
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterFile, ParameterValue
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

# Executables, which are also their nodes' names, in the order in which they must come up.
SERVERS = {
    "controller_server": "nav2_controller",
    "planner_server": "nav2_planner",
    "behavior_server": "nav2_behaviors",
    "bt_navigator": "nav2_bt_navigator",
}


def start(context: LaunchContext) -> list[Action]:
    if "nav2_bt_navigator" not in get_packages_with_prefixes():
        raise RuntimeError("Nav2 is not installed: sudo apt install ros-$ROS_DISTRO-navigation2")
    from nav2_common.launch import RewrittenYaml

    arguments = context.launch_configurations
    world = prefix_namespace(arguments.get("ros_namespace"), arguments["namespace"])
    robot = make_namespace_absolute(prefix_namespace(world, arguments["robot"]))
    # A costmap has a namespace of its own, so relative names would miss the robot's topics.
    remappings = [(f"/{name}", f"{robot}/{name}") for name in ("tf", "tf_static", "scan", "odom")]
    remappings.append((f"{robot}/map", make_namespace_absolute(prefix_namespace(world, "map"))))

    stamped = IfCondition(LaunchConfiguration("stamped_cmd_vel")).evaluate(context)
    shared = {"use_sim_time": True, "enable_stamped_cmd_vel": stamped}
    body = {
        "robot_radius": float(arguments["robot_radius"]),
        "footprint": ParameterValue(LaunchConfiguration("footprint"), value_type=str),
    }
    nested = RewrittenYaml(
        source_file=arguments["nav2_params_file"], root_key=robot[1:], param_rewrites={}
    )
    # The servers get no name here, so that these parameters reach the costmaps inside them too.
    servers = [
        Node(
            package=package,
            executable=executable,
            namespace=robot,
            parameters=[ParameterFile(nested, allow_substs=True), shared, body],
            remappings=remappings,
            output="screen",
        )
        for executable, package in SERVERS.items()
    ]
    lifecycle = Node(
        package="nav2_lifecycle_manager",
        executable="lifecycle_manager",
        name="lifecycle_manager_navigation",
        namespace=robot,
        parameters=[{"use_sim_time": True, "autostart": True, "node_names": list(SERVERS)}],
        output="screen",
    )
    return [*servers, lifecycle]


def generate_launch_description() -> LaunchDescription:
    params_file = get_package_share_path("unisim_ros") / "config" / "nav2.yaml"
    arguments = [
        ("robot", "robot1", "The agent to drive. It needs a lidar."),
        ("robot_radius", "0.25", "Its radius, in metres."),
        ("footprint", "[]", "Its outline as [[x, y], ...], in place of the radius."),
        ("nav2_params_file", str(params_file), "Nav2's parameters, written without a namespace."),
        ("namespace", "", "The simulator's namespace."),
        ("stamped_cmd_vel", "false", "Send TwistStamped, as the simulator was told to expect."),
    ]
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, default, description in arguments
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=start)])
