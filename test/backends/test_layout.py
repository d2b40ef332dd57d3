"""Python reads the kernels' headers as the compiler does."""

import os
import re
import runpy
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

from unisim_ros.backends import layout
from unisim_ros.backends.headers import Headers, includes

FOLDERS = (  # from the lowest layer up
    *("data", "core", "broadphase", "maps", "models", "collision", "avoidance", "planning"),
    *("sensors", "roads", "racing", "gradients", "fleet_planner"),
)
TYPES = {
    "f8": "double",
    "i8": "long long",
    "u8": "unsigned long long",
    "i4": "int",
    "u1": "unsigned char",
}
ALTIMETER = """
#pragma once
#include "core/kernel.hpp"

struct Altimeters {
  i64 count;
  i64* rows;
  real* heights;
};

struct read_altimeters : PerElement<read_altimeters> {
  static constexpr int COST = 1;
  static FN i64 count(const Sim& s, i64) { return sensor_data<Altimeters>(s).count; }
  static FN void one(const Sim& s, i64, i64 i) {
    const Altimeters& data = sensor_data<Altimeters>(s);
    data.heights[i] = s.any_motion ? s.now.motion.z[data.rows[i]] : 0.0;
  }
};

#define ALTIMETER(DATA, KERNEL) DATA(Altimeters) KERNEL(read_altimeters)
"""


@pytest.fixture
def kernels(tmp_path):
    """A copy of the headers, to edit."""
    return shutil.copytree(layout.KERNEL_FOLDER, tmp_path / "kernels")


def layout_of(kernels):
    """The module `layout` as it would be beside these headers."""
    (folder := kernels.with_name("backends")).mkdir()
    return SimpleNamespace(**runpy.run_path(shutil.copy(layout.__file__, folder)))


def replace(path, old, new):
    assert path.read_text().count(old) == 1
    path.write_text(path.read_text().replace(old, new))


def claims(read):
    """All that Python has read, as conditions in C++."""
    text = read.declarations()
    sensors = {struct.lower(): struct for struct in read.SENSOR_STRUCTS}
    yield f"sizeof(SimWithSensors) == {read.SIM.itemsize}"
    for name, (_, offset) in read.SIM.fields.items():
        member = name.partition(".")[2] if name.partition(".")[0] in sensors else name
        if base := sensors.get(name.partition(".")[0]):
            yield f"(const char*)&sim.{base}::{member} - (const char*)&sim == {offset}"
        else:
            yield f"(const char*)&sim.Sim::{member} - (const char*)&sim == {offset}"
    for struct in re.findall(r"^struct (\w+) \{[^(}]*\};", text, re.MULTILINE):
        yield f"sizeof({struct}) == {read.dtype(struct).itemsize}"
        for field in read.fields(struct):
            offset = read.dtype(struct).fields[field.name][1]
            yield f"__builtin_offsetof({struct}, {field.name}) == {offset}"
            if scalar := TYPES.get(field.dtype.str[1:]):
                written = scalar + "*" * field.is_pointer
                yield f"std::is_same_v<decltype({struct}{{}}.{field.name}), {written}>"
    for enum in re.findall(r"^enum (\w+)", text, re.MULTILINE):
        yield from (f"{enum}::{member.name} == {member.value}" for member in read.enum(enum))
    for name in ("RAIN_GRIP_LOSS", "RAIN_CAUTION"):
        yield f"{name} == {read.REALS[name]}"
    yield from (f"{name} == {value}" for name, value in read.CONSTANTS.items())
    yield f"PARAMETER_FIELDS == {len(read.PARAMETERS)}"
    for place, name in enumerate(read.PARAMETERS):
        yield f"__builtin_offsetof(Parameters<real>, {name}) == {8 * place}"
    yield f"std::size(KERNELS) == {len(read.KERNELS)}"
    for place, name in enumerate(read.KERNELS):
        yield f'std::string_view(KERNELS[{place}].name) == "{name}"'


def false_claims(read, folder):
    """Those of `claims` that a compiled program finds untrue."""
    checks = "\n".join(f'if (!({c})) std::puts(R"({c})");' for c in claims(read))
    code = f"""
        #include <cstdio>
        #include <iterator>
        #include <string_view>
        #include <type_traits>
        #include "kernels.hpp"
        #define NAMED(kernel) {{#kernel, kernel::COST}},
        constexpr struct {{ const char* name; int cost; }} KERNELS[] = {{EACH_KERNEL(NAMED)}};
        int main() {{ SimWithSensors sim; {checks} }}
    """
    # The kernels define sqrt and fabs themselves, which the compiler must not take for its own.
    compiler = [os.environ.get("CXX", "c++"), "-std=c++17", "-w", "-fno-builtin"]
    program = folder / "claims"
    command = [*compiler, f"-I{read.KERNEL_FOLDER}", "-xc++", "-", "-o", program]
    subprocess.run(command, input=code, text=True, check=True)
    return subprocess.check_output([program], text=True).splitlines()


def test_the_compiler_agrees_with_every_offset_type_enum_and_constant(tmp_path):
    assert false_claims(layout, tmp_path) == []


def test_a_layout_that_differs_from_the_compilers_is_noticed(kernels, tmp_path):
    read = layout_of(kernels)
    replace(kernels / "data/events.hpp", "STEERED,\n  SLOWED", "SLOWED,\n  STEERED")
    assert false_claims(read, tmp_path) == ["Cause::STEERED == 1", "Cause::SLOWED == 2"]


def test_a_sensor_takes_its_own_header_and_the_list(kernels, tmp_path):
    (kernels / "sensors/altimeter.hpp").write_text(ALTIMETER)
    listing, first = kernels / "sensors/list.hpp", "#define EACH_SENSOR(DATA, KERNEL)"
    replace(listing, first, f'#include "sensors/altimeter.hpp"\n{first} ALTIMETER(DATA, KERNEL)')
    read = layout_of(kernels)
    assert set(read.KERNELS) - set(layout.KERNELS) == {"read_altimeters"}
    assert read.BUFFERS["altimeters.heights"] == np.float64
    assert false_claims(read, tmp_path) == []


def test_a_model_parameter_takes_one_line_of_the_headers(kernels, tmp_path):
    replace(kernels / "data/models.hpp", "PARAMETER(mass)", "PARAMETER(drag) PARAMETER(mass)")
    read = layout_of(kernels)
    assert set(read.PARAMETERS) - set(layout.PARAMETERS) == {"drag"}
    assert read.BUFFERS["model.motion.drag"] == np.float64
    assert false_claims(read, tmp_path) == []


def spread_out(code):
    return re.sub(r"([*;,{}()\[\]=])", r"\n\t\1 /* struct Sim { } */\n", code).replace(" ", "\n")


def squeezed(code):
    return re.sub(r" ?([*;,{}()\[\]=]) ?", r"\1", " ".join(code.split()))


@pytest.mark.parametrize("restyle", [spread_out, squeezed])
def test_formatting_changes_nothing(kernels, restyle):
    for path in kernels.rglob("*.hpp"):
        text = re.sub(r"//.*", "", path.read_text()).replace("\\\n", "")
        parts = re.split(r"(^#.*)", text, flags=re.MULTILINE)
        parts[::2] = map(restyle, parts[::2])
        parts[1::2] = (
            re.sub(r"\) +", ")\\\n", line.replace("#", "  # ", 1)) for line in parts[1::2]
        )
        path.write_text("\n".join(parts))
    read = layout_of(kernels)
    assert read.declarations() != layout.declarations()
    for name in ("SIM", "BUFFERS", "CONSTANTS", "REALS", "KERNELS", "PARAMETERS"):
        assert getattr(read, name) == getattr(layout, name)
    for enum in ("EventKind", "MotionModel"):
        assert read.names(enum) == layout.names(enum)


def test_a_constant_may_be_initialised_with_braces():
    declared = Headers("constexpr i64 A{-1}; constexpr i64 B = 2; constexpr i64 C = 1 << 3;")
    assert declared.constants("i64") == {"A": "-1", "B": "2"}


@pytest.mark.parametrize("body", ["real x, y;", "real x = 1;", "real x; FN void f() {}"])
def test_a_struct_that_is_not_plain_is_refused(body):
    with pytest.raises(SyntaxError, match=r"cannot read .* in struct Odd"):
        Headers(f"struct Odd {{ {body} }};").fields("Odd")


def test_an_enum_with_values_is_refused():
    with pytest.raises(SyntaxError, match="cannot read 'B = 5' in enum Odd"):
        Headers("enum Odd { A, B = 5 };").members("Odd")


def test_a_header_includes_only_from_its_own_folder_and_those_below():
    headers = list(layout.KERNEL_FOLDER.glob("*/*.hpp"))
    assert {path.parent.name for path in headers} == set(FOLDERS)
    upward = [
        f"{path.parent.name}/{path.name} includes {name}"
        for path in headers
        for name in includes(path.read_text())
        if name.partition("/")[0] not in FOLDERS[: FOLDERS.index(path.parent.name) + 1]
    ]
    assert upward == []
