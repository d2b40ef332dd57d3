"""A door that a client works, as the lidar, the events and RViz show it."""

import pytest
from sensor_msgs.msg import LaserScan
from std_srvs.srv import SetBool
from visualization_msgs.msg import MarkerArray

from test.ros.talking import LATCHED
from unisim_ros.msg import EventArray

SCENE = {
    "dt": 0.1,
    "walls": [[[5, -9], [5, 9]]],
    "zones": [{"name": "pit", "kind": "keep_out", "points": [[1, -1], [2, -1], [2, 1], [1, 1]]}],
    "doors": [{"name": "gate", "points": [[3, -1], [3, 1]]}],
    "agents": [{"name": "robot1", "goal": [1.5, 0], "lidar": {"beams": 4, "angle_min": 0}}],
}


def test_a_client_opens_a_door(start):
    client = start(SCENE)
    events = client.listen(EventArray, "unisim/events")
    scans = client.listen(LaserScan, "robot1/scan")
    markers = client.listen(MarkerArray, "unisim/markers")

    def shows(namespace):
        return lambda array: any(m.ns == namespace and m.points for m in array.markers)

    assert client.listen(MarkerArray, "unisim/scenery", LATCHED).first(shows("keep_out"))
    client.step()
    assert scans.first().ranges[0] == pytest.approx(3) and markers.first(shows("closed_doors"))
    assert client.call(SetBool, "unisim/doors/gate/set_open", data=True).success
    client.step()
    assert scans.first(lambda scan: scan.ranges[0] == pytest.approx(5))
    assert markers.first(shows("open_doors"))
    client.wait_until(lambda: len(events) == 2)
    assert [(e.kind, e.cause) for batch in events for e in batch.events] == [
        ("goal_unreachable", "kept_out"),
        ("door_opened", ""),
    ]
    client.simulator.wait_for_log('robot1 cannot reach its goal at (1.50, 0.00): inside zone "pit"')
