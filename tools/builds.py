"""The compiled parts: the kernels, the package's messages, and stand-ins for absent interfaces.

Python sources, launch files and scenarios are used where they are, so an edit needs no build.
"""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tools import stand_ins
from tools.environment import Environment, has_package, prepend, sourced_prefixes
from tools.steps import ROOT, refresh, run, say

PYTHON_DIR = "lib/python"


@dataclass(frozen=True)
class Build:
    """One CMake project, with its own build folder and install prefix under `folder`."""

    source: Path
    folder: Path
    env: Mapping[str, str]

    @property
    def prefix(self) -> Path:
        return self.folder / "install"

    @property
    def tree(self) -> Path:
        return self.folder / "build"

    def configure(self, *options: str) -> None:
        """Starts from nothing."""
        shutil.rmtree(self.tree, ignore_errors=True)
        shutil.rmtree(self.prefix, ignore_errors=True)
        generator = ["-GNinja"] if shutil.which("ninja") else []
        places = [f"-DCMAKE_INSTALL_PREFIX={self.prefix}", f"-DPYTHON_INSTALL_DIR={PYTHON_DIR}"]
        run(
            "cmake", "-S", self.source, "-B", self.tree, *generator, *places, *options, env=self.env
        )

    def compile(self, target: str = "all") -> None:
        jobs = self.env.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(os.cpu_count() or 1)
        run("cmake", "--build", self.tree, "--target", target, "--parallel", jobs, env=self.env)

    def install(self, component: str = "Unspecified") -> None:
        run("cmake", "--install", self.tree, "--component", component, env=self.env)

    def add_to(self, env: dict[str, str]) -> None:
        prepend(env, "PYTHONPATH", self.prefix / PYTHON_DIR)
        prepend(env, "LD_LIBRARY_PATH", self.prefix / "lib")
        prepend(env, "AMENT_PREFIX_PATH", self.prefix)
        prepend(env, "CMAKE_PREFIX_PATH", self.prefix)


def files(folder: str, *patterns: str) -> list[Path]:
    return sorted(path for pattern in patterns for path in (ROOT / folder).rglob(pattern))


def ros_options(environment: Environment) -> list[str]:
    pythons = [f"-D{name}_EXECUTABLE={environment.python}" for name in ("Python3", "PYTHON")]
    return ["-DBUILD_TESTING=OFF", *pythons]


def build_kernels(build: Build, options: list[str], abi: list[str]) -> None:
    def configure() -> None:
        say("configuring the build")
        for stamp in build.folder.glob("*.stamp"):
            stamp.unlink()
        build.configure(*options)

    def compile_kernels() -> None:
        say("building the kernels")
        # Build tools go by file times, and so miss a header that changed while it was compiled.
        for compiled in (build.tree / "unisim_ros" / "kernels").rglob("*.o"):
            compiled.unlink()
        build.compile("unisim_kernels")
        build.install("kernels")

    refresh(build.folder / "configure.stamp", [str(ROOT), *options, *abi], configure)
    sources = files("unisim_ros/kernels", "*.[ch]pp", "*.h", "*.cu", "*.cuh", "*.inc", "*.txt")
    refresh(build.folder / "kernels.stamp", [ROOT / "CMakeLists.txt", *sources], compile_kernels)


def build_messages(build: Build) -> None:
    def compile_messages() -> None:
        say("building the messages")
        build.compile()
        build.install()

    sources = [*files("msg", "*.msg"), *files("srv", "*.srv"), *files("scripts", "*")]
    inputs = [ROOT / "CMakeLists.txt", ROOT / "package.xml", *sources]
    refresh(build.folder / "messages.stamp", inputs, compile_messages)


def link_shared_files(build: Build) -> None:
    """File by file, because `ros2 launch` does not look inside a linked folder."""
    share = build.prefix / "share" / "unisim_ros"
    sources = [*files("launch", "*.launch.py"), *files("config", "*.*")]

    def link() -> None:
        for folder in (share / "launch", share / "config"):
            if folder.is_symlink():
                folder.unlink()
            shutil.rmtree(folder, ignore_errors=True)
        for source in sources:
            target = share / source.relative_to(ROOT)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.symlink_to(source)

    refresh(build.folder / "links.stamp", map(str, sources), link)


def build_stand_in(package: str, environment: Environment) -> Build:
    folder = environment.work / package
    build = Build(folder / "source", folder, environment.variables())
    sources = stand_ins.source_files(package)

    def generate() -> None:
        say(f"building a stand-in for {package}, which is not installed")
        shutil.rmtree(build.source, ignore_errors=True)
        for name, text in sources.items():
            (build.source / name).parent.mkdir(parents=True, exist_ok=True)
            (build.source / name).write_text(text)
        build.configure(*ros_options(environment))
        build.compile()
        build.install()

    refresh(folder / "built.stamp", [*sources, *sources.values(), *environment.abi()], generate)
    return build


def with_checkout(env: Mapping[str, str], builds: list[Build]) -> dict[str, str]:
    """`env` with the builds added, and the checkout's own sources ahead of them."""
    variables = dict(env)
    for build in builds:
        build.add_to(variables)
    prepend(variables, "PYTHONPATH", ROOT)
    prepend(variables, "PATH", ROOT / "scripts")
    return variables


def build_all(environment: Environment) -> dict[str, str]:
    """Builds what is out of date, and returns the process environment that has it all."""
    package = Build(ROOT, environment.work / "unisim_ros", environment.variables())
    builds = [package]
    if environment.has_ros:
        build_kernels(package, ros_options(environment), environment.abi())
        build_messages(package)
        link_shared_files(package)
        installed = sourced_prefixes() if environment.sourced else [environment.venv]
        absent = [name for name in stand_ins.PACKAGES if not has_package(installed, name)]
        builds += [build_stand_in(name, environment) for name in absent]
    else:
        build_kernels(package, ["-DUNISIM_KERNELS_ONLY=ON"], [])
    return with_checkout(package.env, builds)
