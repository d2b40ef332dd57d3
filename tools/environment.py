"""The Python environment: a sourced ROS 2 where there is one, and otherwise ROS from wheels."""

import os
import platform
import re
import shutil
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tools.progress import task
from tools.steps import ROOT, SetupError, Stamp, refresh, run

REQUIREMENTS = ROOT / "tools" / "requirements"
# Without this variable, the wheels start every Python twice, to set LD_LIBRARY_PATH.
WHEELS_READY = "_ROS_WHEELS_BOOTSTRAP_COMPLETE"
# Names another environment than the usual one. A variable, so that a nested ./dev agrees.
CHOICE = "UNISIM_DEV_ENVIRONMENT"
OLDEST_PYTHON = "python3.10"


def has_package(prefixes: Iterable[Path], package: str) -> bool:
    index = "share/ament_index/resource_index/packages"
    return any((prefix / index / package).exists() for prefix in prefixes)


def sourced_prefixes() -> list[Path]:
    """The ROS installs that the caller has sourced, without those that a ./dev has made."""
    prefixes = [Path(p) for p in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if p]
    return [p for p in prefixes if not any((q / "pyvenv.cfg").exists() for q in (p, *p.parents))]


def prepend(env: dict[str, str], name: str, *folders: Path) -> None:
    entries = [*map(str, folders), *env.get(name, "").split(os.pathsep)]
    env[name] = os.pathsep.join(dict.fromkeys(filter(None, entries)))


def apart() -> dict[str, str]:
    """The process environment for another environment's Python, which must not find this one's."""
    ours = ("PYTHONPATH", "VIRTUAL_ENV", WHEELS_READY)
    env = {name: value for name, value in os.environ.items() if name not in ours}
    if WHEELS_READY in os.environ:
        env.pop("LD_LIBRARY_PATH", None)
    return env


def install_apart(python: Path, folder: Path, wanted: Iterable[str], what: str) -> None:
    """Makes a new virtual environment with just these arguments of `pip install`."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with task("pip", f"installing {what}"):
        run(python, "-m", "venv", "--clear", folder, env=env)
        run(folder / "bin" / "python", "-m", "pip", "install", "--no-compile", *wanted, env=env)


@dataclass(frozen=True)
class Environment:
    """A virtual environment, and where its ROS comes from. With neither source it has none."""

    venv: Path
    sourced: bool = False
    wheels: str | None = None  # the distribution
    oldest: bool = False  # the oldest Python and libraries that the package supports

    @classmethod
    def detect(cls) -> "Environment":
        choice = os.environ.get(CHOICE)
        sourced = has_package(sourced_prefixes(), "rclpy")
        has_wheels = sys.platform == "linux" and platform.machine() == "x86_64"
        if choice in ("jazzy", "oldest") and sourced:
            raise SetupError(f"{choice} brings its own libraries; use a shell with no ROS sourced")
        if choice == "oldest":
            return cls(ROOT / ".venv-oldest", oldest=True)
        if choice == "jazzy":
            if not has_wheels:
                raise SetupError("Jazzy's wheels exist only for Linux on x86-64")
            return cls(ROOT / ".venv-jazzy-wheels", wheels="jazzy")
        if sourced:
            return cls(ROOT / f".venv-{os.environ.get('ROS_DISTRO', 'ros')}", sourced=True)
        return cls(ROOT / ".venv", wheels="kilted" if has_wheels else None)

    @property
    def has_ros(self) -> bool:
        return self.sourced or self.wheels is not None

    @property
    def python(self) -> Path:
        return self.venv / "bin" / "python"

    @property
    def work(self) -> Path:
        """Builds and their stamps, inside the environment so that one deletion starts afresh."""
        return self.venv / "work"

    def abi(self) -> list[str]:
        """Names that change when compiled messages have to be built again."""
        patterns = (f"lib/*/site-packages/{name}-*.dist-info" for name in ("numpy", "ros_rclpy"))
        return [str(path) for pattern in patterns for path in self.venv.glob(pattern)]

    def variables(self) -> dict[str, str]:
        """The process environment in which this Python and its ROS run."""
        env = dict(os.environ, VIRTUAL_ENV=str(self.venv))
        env.pop("PYTHONHOME", None)
        # Container images often set this, and the tests start Python hundreds of times.
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        prepend(env, "PATH", self.venv / "bin")
        if self.wheels:
            bundled = sorted(self.venv.glob("lib/*/site-packages/ros_*.libs"))
            prepend(env, "LD_LIBRARY_PATH", self.venv / "lib", *bundled)
            prepend(env, "AMENT_PREFIX_PATH", self.venv)
            prepend(env, "CMAKE_PREFIX_PATH", self.venv)
            env[WHEELS_READY] = "1"
            env.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
        return env

    def create(self) -> None:
        """Makes the empty virtual environment, unless a usable one is there."""
        if not self.python.exists():  # also when the Python that it links to has gone
            (self.work / "venv.stamp").unlink(missing_ok=True)
        # A virtual environment holds its own path, so a moved checkout needs a new one.
        refresh(self.work / "venv.stamp", [str(self.venv)], self._create)

    def requirements(self, wanted: Iterable[str]) -> list[Path]:
        """The lists that give this environment the package's dependencies, ROS and `wanted`."""
        if self.oldest:
            names = ["oldest"]
        elif self.wheels:
            names = ["package", "ros", *wanted]
        else:
            names = ["package", *(name for name in wanted if name != "colcon")]
        if self.wheels == "jazzy":
            names.append("jazzy")  # Its generators need packages that they do not declare.
        return [REQUIREMENTS / f"{name}.txt" for name in names]

    def install(self, wanted: Iterable[str]) -> None:
        """Installs the `requirements`, unless all are there and none has changed since."""
        files, pins = self.requirements(wanted), self._pins()
        stamps = {f.stem: Stamp(self.work / f"pip_{f.stem}.stamp", [f, *pins]) for f in files}
        stale = [name for name, stamp in stamps.items() if not stamp.is_current()]
        if not stale:
            return
        with ExitStack() as stack:
            for name in stale:
                stack.enter_context(stamps[name].renewed())
            with task("pip", f"installing into {self.venv.name}: {', '.join(stale)}"):
                self._pip_install(files, pins or self._keep_numpy())

    def _base_python(self) -> str:
        if not self.oldest:
            # This script may itself be running in the environment that is about to be emptied.
            return getattr(sys, "_base_executable", sys.executable)
        if found := shutil.which(OLDEST_PYTHON):
            return os.path.realpath(found)
        raise SetupError(f"the oldest environment needs {OLDEST_PYTHON} on the PATH")

    def _create(self) -> None:
        base = self._base_python()
        for folder in self.venv.iterdir():
            if folder.is_dir() and not folder.is_symlink():
                shutil.rmtree(folder)
        (self.venv / "COLCON_IGNORE").touch()
        options = ["--system-site-packages"] if self.sourced else []
        try:
            with task(self.venv.name, f"creating the virtual environment {self.venv.name}"):
                run(base, "-m", "venv", *options, self.venv, env=os.environ)
        except SetupError as error:
            hint = "On Debian and Ubuntu, install python3-venv."
            raise SetupError(f"{error}\n{hint}") from None

    def _pip_install(self, files: list[Path], pins: list[Path]) -> None:
        env = self.variables()
        if not self.sourced:
            env.pop("PYTHONPATH", None)  # or pip takes what it finds there as installed
        options = [f"--requirement={file}" for file in files]
        options += [f"--constraint={file}" for file in pins]
        options.append("--no-compile")  # Python will compile the few modules that are used.
        run(self.python, "-m", "pip", "install", *options, env=env)
        if self.wheels:
            self._relocate_wheels()

    def _pins(self) -> list[Path]:
        if self.sourced:
            return []
        names = ["oldest" if self.oldest else "pins", self.wheels]
        return [REQUIREMENTS / f"{name}.txt" for name in names if name]

    def _keep_numpy(self) -> list[Path]:
        """A sourced ROS's compiled messages work only with the NumPy that they were built for."""
        pins = self.work / "pins.txt"
        pins.write_text("numpy==" + self._ask("numpy.__version__"))
        return [pins]

    def _relocate_wheels(self) -> None:
        """The wheels' CMake files name the headers of the machine that built them."""
        headers = self._ask("sysconfig.get_path('include') + ';' + numpy.get_include()")
        foreign = re.compile(r'(INTERFACE_INCLUDE_DIRECTORIES ")/opt/python/[^"]*')
        for file in self.venv.glob("share/*/cmake/*.cmake"):
            text, count = foreign.subn(lambda match: match[1] + headers, file.read_text())
            if count:
                file.write_text(text)

    def _ask(self, expression: str) -> str:
        script = f"import numpy, sysconfig; print({expression})"
        return run(self.python, "-c", script, env=self.variables()).splitlines()[-1]
