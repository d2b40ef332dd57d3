"""Whole scenarios, and things to do to them, drawn from a seed across all features."""

import contextlib
import math

import numpy as np

from unisim_ros import Controller
from unisim_ros.engine import InputError, inputs
from unisim_ros.engine.doors.inputs import SetDoor
from unisim_ros.engine.faults import inputs as faults
from unisim_ros.engine.racing.inputs import Obstacle, PitStop, Rain
from unisim_ros.engine.roads.inputs import Brake, ChangeLane, SetSpeed

BOX = [[0.3, 0.2], [-0.3, 0.2], [-0.3, -0.2], [0.3, -0.2]]
ROOM = {"walls": [[[-3, -3], [3, -3], [3, 3], [-3, 3], [-3, -3]]]}
SENSORS = ("lidar", "imu")
BODIES = [
    {},
    {"control": "acceleration"},
    {"max_accel": 2, "odometry": {"linear_drift": 0.05}},
    {"model": "holonomic"},
    {"model": "holonomic", "control": "acceleration", "height": 0.5, "substeps": 2},
    {"model": "bicycle"},
    {"model": "bicycle", "dynamics": {"tyres": "pacejka"}},
    {"dynamics": True},
    {"model": "drone", "z": 0.3},
]
RANGES = [{}, {}, {"max_speed": [0.5, 2]}, {"max_ang_vel": [1, 3], "goal_tolerance": [0.1, 0.4]}]


class Weaver(Controller):
    """A plugin with no memory of its own, which a snapshot could not hold."""

    def act(self, view):
        return np.stack([np.ones_like(view.x), np.sign(view.x - view.y)], axis=-1)


SHOWER = {"when": {"time": 2.5}, "do": {"action": "rain", "intensity": 0.7}}


def pick(random, choices):
    return choices[random.integers(len(choices))]


def oval(radius, count=24):
    angles = [math.tau * k / count for k in range(count)]
    return [[round(1.5 * radius * math.cos(a), 3), round(radius * math.sin(a), 3)] for a in angles]


def box(left, bottom, right, top):
    return [[left, bottom], [right, bottom], [right, top], [left, top]]


def equipment(random):
    """A URDF, or two lidars and an IMU."""
    lidars = [
        {"beams": 8},
        {"name": "rear", "frame": "rear", "beams": 5, "theta": 3, "noise": 0.01},
    ]
    imu = {"x": 0.1, "gyro_noise": 0.01, "accel_bias": 0.1}
    return pick(random, [{"urdf": "rover", "max_speed": 1}, {"lidar": lidars, "imu": imu}])


def walker(random):
    keys = {**pick(random, BODIES), "randomize": pick(random, RANGES)}
    keys["driver"] = pick(random, ["command", "filter", "suggestion", "route", "plugin"])
    if keys["driver"] == "route":
        keys["route"] = {"waypoints": [[-1, -1], [1, 1.5]], "mode": "back_and_forth"}
    if keys["driver"] == "plugin":
        keys["plugin"] = "test.drawn:Weaver"
    if keys.get("model") in (None, "holonomic"):
        if keys["driver"] == "suggestion":
            keys |= pick(random, [{}, {"driver": "fleet"}, {"wander": {"wait": 0.2}}])
        elif keys["driver"] in ("command", "filter"):
            keys["coordinated"] = pick(random, [False, True])
    if random.random() < 0.4:
        keys["footprint"] = BOX
    return {**keys, **equipment(random)} if random.random() < 0.3 else keys


def robot(random):
    """With sensors and a footprint, which it uses to avoid others."""
    keys = {**equipment(random), "driver": pick(random, ["filter", "suggestion", "fleet"])}
    return keys if "urdf" in keys else {**keys, "footprint": BOX}


def room(random):
    agents = [{**walker(random), "x": x, "y": -2, "goal": [-x, 2]} for x in (-1.5, 0.1, 1.5)]
    agents[0].setdefault("lidar", {"beams": 12, "noise": 0.01})
    crowds = [{**walker(random), "count": 3, "area": [-2.5, -1, 2.5, 2.5]} for _ in range(2)]
    return {"agents": agents, "crowds": crowds, **pick(random, [{}, ROOM])}


def traffic_rules(door):
    """A zone of each kind, and a door that keeps opening and closing."""
    zones = [
        {"kind": "keep_out", "points": box(-0.3, -2.3, 0.5, -1.6)},
        {"kind": "one_way", "points": box(-3, -1, -1, 1), "direction": 1.6},
        {
            "kind": "slow",
            "mask": {"grid": [[0, 40], [70, 0]], "resolution": 2, "origin": [-2, -2, 0]},
        },
    ]
    doors = [{"name": "gate", "points": door}]
    triggers = [
        {"when": {"time": time}, "every": 1.6, "do": {"action": action, "door": "gate"}}
        for time, action in ((0.3, "open_door"), (1.2, "close_door"))
    ]
    return {"zones": zones, "doors": doors, "triggers": triggers}


def zoned(random):
    return {**room(random), **traffic_rules([[0.8, -1.3], [3, -1.3]])}


def warehouse(random):
    crowds = [{**walker(random), "count": 3} for _ in range(3)]
    crowds.append({**robot(random), "count": 1, "driver": "suggestion", "footprint": BOX})
    return {"map": "maps/warehouse.yaml", "crowds": crowds}


def depot(random):
    """Robots that carry jobs through a door and zones, past a person."""
    walls = [
        [[-5, -4], [5, -4], [5, 4], [-5, 4], [-5, -4]],
        [[0, -4], [0, -0.6]],
        [[0, 0.6], [0, 4]],
    ]
    stations = [{"name": "a", "x": -1.2, "y": 1.5}, {"name": "b", "x": 1.2, "y": -1, "capacity": 2}]
    tasks = {"stations": stations, "load_time": 0.3}
    tasks |= pick(random, [{}, {"rate": 7200}, {"jobs": [{"pick": "a", "drop": "b"}] * 3}])
    body = pick(random, [{}, {"footprint": BOX, "max_accel": 3}])
    crowd = {"count": 4, "driver": pick(random, ["fleet", "fleet", "suggestion"]), "max_speed": 2}
    person = {"x": 3, "y": 3, "driver": "suggestion", "wander": True}
    return {
        "walls": walls,
        "agents": [{**robot(random), "x": -3, "y": -2, "goal": [3, -2]}, person],
        "crowds": [{**crowd, **body, "area": [-2.5, -2, 2.5, 2]}],
        "tasks": tasks,
        **traffic_rules([[0, -0.6], [0, 0.6]]),
    }


def errands(random):
    """Random goals, for any agents that take them."""
    quick = {**robot(random), "driver": "fleet", "count": 2, "max_speed": 3}
    others = {**walker(random), "count": 3, "area": [-2.5, -2.5, 2.5, 0]}
    crowds = [{**quick, "area": [-2.5, 0, 2.5, 2.5]}, others]
    own = {"coordinated": True, "takes_tasks": True, "x": 2, "y": -2}
    return {**ROOM, "agents": [own], "crowds": crowds, "tasks": True}


def highway(random):
    car = {"driver": "lane", "lane": {"start_speed": 10}, "randomize": {"lane.speed": [5, 25]}}
    return {
        "roads": [{"center": oval(40), "lanes": 2, "closed": True}],
        "agents": [{**pick(random, BODIES), "lane": {"at": 30}}],
        "crowds": [{**car, "count": 7, **pick(random, [{}, {"dynamics": True}])}],
    }


def race(random):
    models = random.choice(["bicycle", "drone", "unicycle", "holonomic"], 2).tolist()
    racer = {"driver": "racer", "count": 3, "randomize": {"racer.aggression": [0, 1]}}
    return {
        "track": {"points": oval(20), "width": 10},
        "terrain": [{"center": [30, 5], "radius": 8, "grip": 0.5}],
        "agents": [{"racer": True}],
        "crowds": [{**racer, "model": model} for model in models],
    }


PLACES = (room, highway, zoned, race, warehouse, depot, errands)
TURNS = 8


def scenario(seed):
    """Its keys, and its number of worlds."""
    random = np.random.default_rng(seed)
    keys = {
        "seed": seed,
        "dt": pick(random, [0.05, 0.1]),
        "integrator": pick(random, ["euler", "semi_implicit", "rk2", "rk4", "exact"]),
        "avoidance": {"method": pick(random, ["orca", "orca", "vo", "none"])},
        "contacts": {
            "continuous": pick(random, [True, False]),
            "response": pick(random, ["pass", "stop", "slide"]),
        },
        "triggers": pick(random, [[], [SHOWER]]),
        **PLACES[seed % len(PLACES)](random),
    }
    return keys, 3 if seed // len(PLACES) % 3 == 1 else None


def meddle(sim, seed, turn):
    """Commands, a fault and another input. The turns have spawns, a delete and resets too.

    This fleet may refuse any but the commands.
    """
    random = np.random.default_rng([seed, turn])
    count, worlds = len(sim.agents), () if sim.worlds is None else (sim.worlds,)
    if random.random() < 0.5:
        sim.drive(random.uniform(-1, 2, (*worlds, count, 4)))
    else:
        low, high = np.clip(sim.action_bounds, -10, 10)
        sim.command(low + (high - low) * random.uniform(0.3, 0.7, low.shape))
    id, world = int(pick(random, sim.agents.ids)), int(random.integers(sim.worlds or 1))
    x, y = (
        float(np.ravel(column)[0] + random.uniform(-1, 1)) for column in (sim.state.x, sim.state.y)
    )
    driver = pick(random, ["command", "filter", "suggestion", "fleet"])
    change = pick(
        random,
        [
            inputs.Teleport(id, x, y, 1.0, world=world),
            inputs.Goal(id, x, y, world),
            inputs.ClearGoal(id, world),
            inputs.SetDriver(id, driver),
            inputs.SetParameter("max_speed", random.uniform(0.5, 20, count), [world]),
            SetDoor("gate", pick(random, [True, False]), world),
            pick(random, [ChangeLane(id, 1), SetSpeed(id, 3.0), Brake(id, 5.0)]),
            pick(random, [Rain(0.5, world), Obstacle(x + 3, y, 0.3), PitStop(id, 1.0)]),
        ],
    )
    seconds, sensors = pick(random, [None, 0.5]), sim.agents.spec(id).sensors
    sensor = pick(random, ["odom", *(each.name for key in SENSORS for each in sensors(key))])
    fault = pick(
        random,
        [
            faults.SlipWheels(id, pick(random, [0.3, 1.0]), seconds, world),
            faults.DelayCommands(id, pick(random, [0.2, 1.0]), seconds, world),
            faults.DropSensor(id, sensor, seconds, world),
            faults.DelaySensor(id, sensor, 0.3, seconds, world),
            faults.ClearFaults(id),
        ],
    )
    plain = {**pick(random, BODIES), "command": [1, 0.2]}
    newcomer = {**pick(random, [robot(random), robot(random), {"wander": True}]), "goal": [y, x]}
    rare = [
        *(inputs.Spawn(sim.scenario.parse_agent({**k, "x": x, "y": y})) for k in (plain, newcomer)),
        inputs.Delete(id),
        inputs.ResetWorlds([world]),
        inputs.Reset(spawned=False),
    ]
    place = np.random.default_rng(seed).permutation(TURNS)[turn]
    for each in (fault, change, *rare[place : place + 1]):
        with contextlib.suppress(InputError):
            sim.apply(each)
