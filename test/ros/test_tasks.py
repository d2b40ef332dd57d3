"""A dispatcher in another process gives tasks through goals."""

from geometry_msgs.msg import PoseStamped

from test.engine.tasks.scenes import ENDS, robot
from test.ros.talking import play, settle
from unisim_ros.msg import EventArray


def test_a_dispatcher_takes_a_robot_from_station_to_station(start):
    tasks = {"stations": ENDS, "jobs": "none", "load_time": 1}
    scenario = {"dt": 0.1, "agents": [robot(5, name="cart", max_speed=4)], "tasks": tasks}
    client = start(scenario, real_time_factor=20)
    goals, events = (
        client.publisher(PoseStamped, "cart/goal_pose"),
        client.listen(EventArray, "unisim/events"),
    )
    settle(client)
    play(client)
    for station, kind in zip(ENDS, ("task_loaded", "task_done")):
        goal = PoseStamped()
        goal.pose.position.x = float(station["x"])
        goals.publish(goal)
        message = events.first(lambda said, kind=kind: any(e.kind == kind for e in said.events))
        assert [(e.name_a, e.point.x) for e in message.events if e.kind == kind] == [
            ("cart", station["x"])
        ]
