"""A URDF's footprint holds its collision shapes closely, whatever their kind and file format."""

import itertools
import math

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from test.scenario.urdf.robots import (
    BOX,
    agent,
    binary_stl,
    collision,
    from_file,
    mesh_robot,
    part,
    refusal,
    robot,
    words,
)
from unisim_ros.scenario import ScenarioWarning
from unisim_ros.scenario.formats.urdf import hull
from unisim_ros.scenario.formats.urdf.hull import convex_hull

ASK = 'give the agent a "footprint" or a "radius"'
WEDGE = [(0, 0, 0), (2, 0, 0), (0, 1, 0), (0, 0, 3)]
ANGLES = np.linspace(0, math.tau, 720, endpoint=False)
DIRECTIONS = np.stack([np.cos(ANGLES), np.sin(ANGLES), 0 * ANGLES], 1)


def corners(spec):
    return sorted((round(x, 6), round(y, 6)) for x, y in spec.footprint)


def random_shape(rng, folder, number):
    """Its XML, and its support function: how far it reaches along unit vectors of its frame."""
    kind = rng.choice(["box", "sphere", "cylinder", "capsule", "mesh"])
    r, length, _ = size = rng.uniform(0.02, 0.5, 3)
    if kind == "box":
        return f'<box size="{words(size)}"/>', lambda d: abs(d) @ size / 2
    if kind == "mesh":
        points, scale = rng.normal(size=(30, 3)).astype("f4"), size * rng.choice([-0.5, 0.5], 3)
        (folder / f"{number}.stl").write_bytes(binary_stl(points))
        shape = f'<mesh filename="{number}.stl" scale="{words(scale)}"/>'
        return shape, lambda d: (d @ (points * scale).T).max(1)
    shape = f'<{kind} radius="{r}" length="{length}"/>'
    if kind == "cylinder":
        return shape, lambda d: abs(d[:, 2]) * length / 2 + r * np.hypot(d[:, 0], d[:, 1])
    return shape, lambda d: abs(d[:, 2]) * length / 2 * (kind == "capsule") + r


@pytest.mark.parametrize("seed", range(60))
def test_the_outline_holds_random_shapes_closely(tmp_path, seed):
    rng = np.random.default_rng(seed)
    parts, reach = [], np.full(len(DIRECTIONS), -np.inf)
    for k in range(rng.integers(1, 9)):
        shape, support = random_shape(rng, tmp_path, k)
        xyz = rng.normal(0, 0.2, (2, 3))
        rpy = rng.uniform(-3, 3, (2, 3)) if seed % 2 else rng.integers(0, 4, (2, 3)) * 1.5708
        parts.append(part(f"l{k}", xyz[0], rpy[0], link=collision(shape, xyz[1], rpy[1])))
        outer, inner = (Rotation.from_euler("xyz", each) for each in rpy)
        own = support((outer * inner).inv().apply(DIRECTIONS))
        reach = np.maximum(reach, own + DIRECTIONS @ (xyz[0] + outer.apply(xyz[1])))
    spec = from_file(tmp_path, robot(*parts, body=""))
    if spec.footprint is None:
        assert reach.max() - 1e-9 <= spec.radius < 1.12 * reach.min()
        return
    outline = (DIRECTIONS[:, :2] @ np.array(spec.footprint).T).max(1)
    assert len(spec.footprint) <= 16
    assert (outline >= reach - 1e-9).all()
    assert (outline - reach).max() < 0.03 * (reach + np.roll(reach, 360)).max()


@pytest.mark.parametrize("count", [10, 300, 20_000])
@pytest.mark.parametrize("on_grid", [False, True])
def test_the_hull_is_qhulls(count, on_grid):
    points = np.random.default_rng(count).normal(size=(count, 2))
    points = (points * 3).round() if on_grid else points
    assert sorted(convex_hull(points)) == sorted(map(tuple, points[ConvexHull(points).vertices]))


def test_the_hull_of_a_fine_round_mesh_is_not_found_point_by_point(monkeypatch):
    angles = np.random.default_rng(0).uniform(0, math.tau, 300_000)
    points = np.column_stack([np.cos(angles), np.sin(angles) / 2]).round(5)
    turns, turn = [], hull._turn
    monkeypatch.setattr(hull, "_turn", lambda *three: turns.append(1) or turn(*three))
    found = ConvexHull(convex_hull(points))
    assert found.volume == pytest.approx(ConvexHull(points).volume, abs=1e-12)
    assert len(turns) < len(points) / 10


def test_a_box_gives_its_corners_and_visuals_are_not_read():
    visual = collision('<mesh filename="package://absent/a.dae"/>', tag="visual")
    spec = agent(robot(body=collision(BOX, (0.1, 0, 0)) + visual))
    assert corners(spec) == list(itertools.product((-0.2, 0.4), (-0.2, 0.2)))


def test_only_a_robot_that_is_round_about_its_origin_gets_a_radius():
    disc = '<cylinder radius="0.3" length="0.1"/>'
    centred, shifted = (agent(robot(body=collision(disc, (x, 0, 0)))) for x in (0, 0.1))
    assert (centred.radius, centred.footprint, centred.goal_tolerance) == (0.3, None, 0.3)
    assert len(shifted.footprint) == 16


def test_a_robot_without_collision_shapes_is_a_disc_with_a_warning():
    with pytest.warns(ScenarioWarning, match="has no collision shapes, so its body is a disc of"):
        assert agent(robot(body="")).radius == 0.25


def collada(nodes, unit=1, library=""):
    return f"""<?xml version="1.0"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema">
  <asset><unit meter="{unit}"/><up_axis>Y_UP</up_axis></asset>
  <library_geometries><geometry id="g"><mesh>
    <source id="n"><float_array>9 9 9</float_array></source>
    <source id="p"><float_array>{words(np.ravel(WEDGE))}</float_array></source>
    <vertices><input semantic="NORMAL" source="#n"/><input semantic="POSITION" source="#p"/>
    </vertices>
  </mesh></geometry></library_geometries>
  <library_nodes>{library}</library_nodes>
  <library_visual_scenes>
    <visual_scene id="other"/><visual_scene id="s">{nodes}</visual_scene>
  </library_visual_scenes>
  <scene><instance_visual_scene url="#s"/></scene>
</COLLADA>""".encode()


SHOWN = '<instance_geometry url="#g"/>'
VERTICES = "".join(f"  vertex {words(point)}\r\n" for point in WEDGE)
MESHES = {
    "binary.STL": binary_stl(WEDGE),
    "text.stl": f"solid vertex 9 9 9\r\nfacet normal 9 9 9\r\n{VERTICES}endsolid".encode(),
    "a b.obj": b"# \xe9\nvn 9 9 9\nvt 9 9\nv 0 0 0 # a\nv 2 0 0 1 1 1\nv\t0 1 0\nv 0 0 3\nf 1 2 3",
    "commas.stl": b"solid\nvertex 0,0 0 0\nvertex 2,0 0 0\nvertex 0 1,0 0\nend solid",
    "commas.obj": b"v 0,0 0,0 0,0\nv 2,0 0,0 0,0\nv 0,0 1,0 0,0\nv 0,0 0,0 3,0\n",
    "plain.dae": collada(f"<node>{SHOWN}</node>"),
}


@pytest.mark.parametrize("name", MESHES)
def test_each_mesh_format_is_read_and_scaled(tmp_path, name):
    (tmp_path / name).write_bytes(MESHES[name])
    spec = from_file(tmp_path, mesh_robot(name, scale=(0.5, -2, 1)))
    assert corners(spec) == [(0, -2), (0, 0), (1, 0)]


def test_collada_units_and_node_transforms_apply_in_order(tmp_path):
    inner = f'<node id="i"><rotate>0 0 2 90</rotate><scale>3 1 1</scale>{SHOWN}</node>'
    outer = (
        "<node><matrix>1 0 0 10  0 1 0 0  0 0 1 0  0 0 0 1</matrix>"
        '<node><translate>0 20 0</translate><instance_node url="#i"/></node></node>'
    )
    (tmp_path / "a.dae").write_bytes(collada(outer, 0.01, inner))
    assert corners(from_file(tmp_path, mesh_robot("a.dae"))) == [
        (0.09, 0.2),
        (0.1, 0.2),
        (0.1, 0.26),
    ]


LOOP = '<node id="a"><instance_node url="#a"/></node>'
DOUBLING = "".join(
    f'<node id="n{k}">' + f'<instance_node url="#n{k + 1}"/>' * 2 + "</node>" for k in range(60)
)
BAD_MESHES = {
    "cut.stl": (binary_stl(WEDGE)[:-9], "is cut short"),
    "nan.stl": (binary_stl([(math.nan, 0, 0), *WEDGE]), "not finite"),
    "lfs.stl": (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "short.obj": (b"v 1 2\nv 1 2\nv 1 2\n", "is damaged"),
    "empty.obj": (b"", "has no vertices"),
    "a.glb": (b"glTF", "is not an STL, DAE or OBJ file"),
    "cut.dae": (collada("")[:300], "is not valid XML"),
    "loop.dae": (collada(LOOP), "limit"),
    "bomb.dae": (collada(DOUBLING + '<node id="n60"/>'), "limit"),
    "dangling.dae": (
        collada('<node><instance_geometry url="b.dae#g"/></node>'),
        "refers to nothing",
    ),
    "absent.stl": (None, "there is no file absent.stl"),
    "package://absent_package/a.stl": (None, "not found in any sourced workspace"),
}


@pytest.mark.parametrize("name", BAD_MESHES)
def test_an_unreadable_mesh_is_named_and_a_given_body_does_without_it(tmp_path, name):
    data, cause = BAD_MESHES[name]
    if data is not None:
        (tmp_path / name).write_bytes(data)
    message = refusal(tmp_path, mesh_robot(name))
    assert message.startswith(f'robot.urdf:2: the collision mesh "{name}" of the link "base" ')
    assert cause in message
    assert message.endswith(ASK)
    assert from_file(tmp_path, mesh_robot(name), radius=0.4).radius == 0.4
    assert from_file(tmp_path, mesh_robot(name), footprint=[[1, 0], [0, 1], [0, 0]]).radius == 1


def test_a_mesh_in_millimetres_is_refused(tmp_path):
    (tmp_path / "a.stl").write_bytes(binary_stl(np.array(WEDGE) * 100))
    assert 'needs scale="0.001 0.001 0.001"' in refusal(tmp_path, mesh_robot("a.stl"))
