"""Virtual environments that each hold one CuPy and one NVRTC, since no two can share one."""

import os
import platform
import sys
from dataclasses import dataclass
from pathlib import Path

from tools.environment import REQUIREMENTS, Environment, install_apart, prepend
from tools.steps import ROOT, locked, refresh, run

NAMES = ("oldest", "jazzy", "12", "newest")  # of tools/requirements/cuda-*.txt
PROVIDED = "UNISIM_CUDA_TOOLKITS"  # their folders, as ./dev passes them on
DRIVER = Path(__file__).with_name("driver.cpp")
# What the oldest CuPy is linked with. Each names the version of its symbols too.
LIBRARIES = (
    *("libcuda.so.1", "libcudart.so.12", "libcublas.so.12", "libcufft.so.11"),
    *("libcurand.so.10", "libcusolver.so.11", "libcusparse.so.12"),
)


@dataclass(frozen=True)
class Toolkit:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    @property
    def requirements(self) -> Path:
        return REQUIREMENTS / f"cuda-{self.name}.txt"

    @property
    def has_driver(self) -> bool:
        """Later CuPys have CUDA's runtime built in, which accepts no stand-in for the driver."""
        return self.name == "oldest"

    def variables(self) -> dict[str, str]:
        """The process environment for its Python, which finds no real GPU or CUDA Toolkit."""
        env = {k: v for k, v in os.environ.items() if not k.startswith(("CUDA_", "CUPY_"))}
        env.update(CUDA_VISIBLE_DEVICES="", CUPY_CACHE_DIR=str(ROOT / "build" / "cupy" / self.name))
        env["CUPY_COMPILE_WITH_PTX"] = "1"  # machine code takes longer, and nothing can run it
        nvrtc = self.folder.glob("lib/*/site-packages/nvidia/cuda_nvrtc/lib")
        prepend(env, "LD_LIBRARY_PATH", *[self.folder / "driver"] * self.has_driver, *nvrtc)
        return env

    def install(self, python: Path) -> None:
        def pip_install() -> None:
            wanted = [f"--requirement={self.requirements}", "PyYAML", "pillow"]
            what = f"{self.requirements.name}, to compile the kernels with"
            install_apart(python, self.folder, wanted, what)

        refresh(self.folder / "packages.stamp", [str(python), self.requirements], pip_install)
        if self.has_driver:
            refresh(self.folder / "driver.stamp", [DRIVER, *LIBRARIES], self._build_driver)

    def _build_driver(self) -> None:
        folder = self.folder / "driver"
        folder.mkdir(exist_ok=True)
        versions, built = folder / "versions.map", folder / LIBRARIES[0]
        versions.write_text(
            "".join(f"{name} {{ {'*cuda*;' * ('cudart' in name)} }};\n" for name in LIBRARIES)
        )
        (headers,) = self.folder.glob("lib/*/site-packages/nvidia/cuda_runtime/include")
        options = ["-std=c++17", "-O1", "-shared", "-fPIC", f"-Wl,--version-script={versions}"]
        compiler = os.environ.get("CXX", "c++")
        run(compiler, *options, f"-I{headers}", DRIVER, "-o", built, env=os.environ)
        for name in LIBRARIES[1:]:
            (folder / name).unlink(missing_ok=True)
            (folder / name).symlink_to(built.name)


def installable(environment: Environment) -> list[str]:
    """Those that have wheels for this machine, oldest first."""
    old_python = environment.oldest or sys.version_info < (3, 13)
    return list(NAMES if old_python and platform.machine() == "x86_64" else NAMES[2:])


def provide_toolkits(env: dict[str, str], *, every: bool = False) -> None:
    """Installs the oldest that this machine can have, or every one, and names them in `env`."""
    environment = Environment.detect()
    home = environment.work / "cuda"
    toolkits = [Toolkit(home / name) for name in installable(environment)[: None if every else 1]]
    with locked(home):
        for toolkit in toolkits:
            toolkit.install(environment.python)
    env[PROVIDED] = os.pathsep.join(str(toolkit.folder) for toolkit in toolkits)


def provided() -> list[Toolkit]:
    folders = os.environ.get(PROVIDED, "").split(os.pathsep)
    return [Toolkit(Path(folder)) for folder in folders if folder]
