"""A spawn that needs another kernel answers once that is compiled, and time goes on meanwhile."""

import sys

from rosgraph_msgs.msg import Clock
from simulation_interfaces import srv

from test.ros.services.test_simulation_interfaces import VERSION_2, entities
from test.ros.talking import OK, seconds
from unisim_ros.backends.cuda_compiler import COMPILING

BOX = "{x: 5, footprint: [[0.3, 0.2], [-0.3, 0.2], [-0.3, -0.2], [0.3, -0.2]], lidar: {}}"


def test_the_world_steps_and_serves_while_a_spawn_waits(start, tmp_path, monkeypatch):
    monkeypatch.setenv("HOLD", str(hold := tmp_path / "hold"))
    command = (sys.executable, "-m", "test.ros.services.on_held_gpu")
    scene = {"agents": [{"name": "robot"}]}
    client = start(scene, command=command, backend="cuda", start_paused=False)
    clock = client.listen(Clock, "/clock")
    compiles = client.simulator.log.count(COMPILING)
    hold.touch()
    request = srv.SpawnEntity.Request(name="box")
    (request.entity_resource if VERSION_2 else request).resource_string = BOX
    fields = {name: getattr(request, name) for name in request.get_fields_and_field_types()}
    answer = client.send(srv.SpawnEntity, "unisim/spawn_entity", **fields)
    client.wait_until(lambda: client.simulator.log.count(COMPILING) > compiles)
    assert entities(client) == ["robot"]
    began = seconds(clock[-1].clock)
    clock.first(lambda tick: seconds(tick.clock) > began + 0.3)
    assert not answer.done()
    hold.unlink()
    client.wait_until(answer.done)
    assert answer.result().result.result == OK and entities(client) == ["robot", "box"]
