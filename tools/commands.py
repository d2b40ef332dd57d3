"""usage: ./dev COMMAND [ARGS...]

  demo                        start the node with a small ROS client, and show what it publishes
  test [ARGS]                 run the linters and pytest; ARGS go to pytest, and make it serial
  test --quick [ARGS]         the same, on a sample of every test file that takes under a minute
  test-on jazzy [ARGS]        run pytest on Jazzy's rclpy, in place of Kilted's
  test-on oldest [ARGS]       run the tests that need no ROS on NumPy 1.21; needs python3.10
  test-on sanitizers [ARGS]   run the kernels' tests under AddressSanitizer and UBSan
  test-on cuda [ARGS]         compile the kernels with the oldest and newest CuPy and NVRTC
  exec CMD...                 run a command with ROS, the built package and its extras
  bench [ARGS]                run the benchmark beside its peers
  soak [ARGS]                 keep the node under load for a long time, and check it
  gpu [ARGS]                  run the backend tests and the benchmark on a real GPU, offline and
                              without ROS; ARGS go to the benchmark

Each first sets up what it needs, if that is missing or out of date. A sourced ROS 2 is used where
there is one; otherwise ROS is installed into .venv. Delete that folder to start afresh.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from typing import NoReturn

from tools import needs
from tools.browser import provide_browser
from tools.builds import Build, build_all, build_kernels, files, with_checkout
from tools.cuda.toolkits import provide_toolkits
from tools.environment import CHOICE, Environment
from tools.peers import provide_peers
from tools.progress import say
from tools.sanitizers import set_up_sanitizers
from tools.steps import ROOT, SetupError, locked

MAX_WORKERS = 8
# With this, a test that cannot import an extra fails, where test/conftest.py would skip it.
REQUIRE_EXTRAS = "UNISIM_REQUIRE_EXTRAS"
KERNEL_TESTS = ["test/backends", "test/engine"]
NEED_ROS_OR_EXTRAS = ["ros", "launch", "web"]
# What pytest is told for each target of test-on. Paths among the user's arguments override these.
TARGETS = {
    "jazzy": [],
    "oldest": ["-m", "not ros", *(f"--ignore=test/{path}" for path in NEED_ROS_OR_EXTRAS)],
    # A sanitizer's report must reach the terminal before it ends the process.
    "sanitizers": ["-o", f"testpaths={' '.join(KERNEL_TESTS)}", "--capture=sys"],
    "cuda": ["-o", "testpaths=test/backends/test_cupy.py"],
}

GPU_PROBE = """
import sys
try:
    import cupy, PIL, pytest, rosbags, scipy, yaml
    if cupy.cuda.runtime.getDeviceCount() == 0:
        sys.exit("CuPy counts no devices")
except Exception as error:
    sys.exit(f"{type(error).__name__}: {error}")
"""


def set_up(needed: needs.Needs) -> dict[str, str]:
    environment = Environment.detect()
    with locked(environment.venv):
        return build_all(environment, needed)


def become(command: list[str], env: Mapping[str, str]) -> NoReturn:
    """Replaces this process, so that signals and the exit status are the command's own."""
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, env)
    except OSError as error:
        say(f"cannot run {command[0]}: {error.strerror}")
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


def demo(arguments: list[str]) -> int:
    become(["python", str(ROOT / "examples" / "demo.py"), *arguments], set_up(needs.DEMO))


def linters() -> dict[str, list[str]]:
    """The command of each, by the name under which it is reported."""
    folders = ("unisim_ros", "test", "tools")
    cpp = [file for folder in folders for file in files(folder, "*.[ch]pp", "*.[ch]", "*.cu")]
    return {
        "ruff check": ["python", "-m", "ruff", "check"],
        "ruff format": ["python", "-m", "ruff", "format", "--check"],
        "clang-format": ["clang-format", "--dry-run", "--Werror", *map(str, cpp)],
        "lint-imports": ["lint-imports", "--no-logo"],
        "mypy": ["python", "-m", "mypy"],
    }


def test(arguments: list[str]) -> int:
    if "--quick" in arguments:
        env = set_up(needs.QUICK_TESTS)
    else:
        env = {**set_up(needs.ALL_TESTS), REQUIRE_EXTRAS: "1"}
        provide_browser(env)
        provide_toolkits(env)
    if arguments in ([], ["--quick"]):
        # Each file stays with one worker, since its tests may share a node. conftest.py sorts them.
        workers = min(len(os.sched_getaffinity(0)), MAX_WORKERS)
        spread = [f"--numprocesses={workers}", "--dist=loadfile", "--no-loadscope-reorder"]
        arguments = [*arguments, *spread]
    checks = {**linters(), " ".join(["pytest", *arguments]): ["python", "-m", "pytest", *arguments]}
    failed = []
    for name, command in checks.items():
        say(name)
        if subprocess.call(command, env=env, cwd=ROOT) != 0:
            failed.append(name)
    say(f"failed: {', '.join(failed)}" if failed else "all checks passed")
    return 1 if failed else 0


def test_on(arguments: list[str]) -> int:
    target, *rest = arguments or [""]
    if target not in TARGETS:
        say(f"test-on needs one of: {', '.join(TARGETS)}")
        return 2
    os.environ[CHOICE] = target
    env = set_up_sanitizers() if target == "sanitizers" else set_up(needs.ALL_TESTS)
    if target != "oldest":
        env[REQUIRE_EXTRAS] = "1"
    if target in ("oldest", "cuda"):
        provide_toolkits(env, every=target == "cuda")
    os.chdir(ROOT)
    become(["python", "-m", "pytest", *TARGETS[target], *rest], env)


def execute(arguments: list[str]) -> int:
    if not arguments:
        say("exec needs a command, such as: ./dev exec unisim run head_on")
        return 2
    become(arguments, set_up(needs.MANUAL))


def bench(arguments: list[str]) -> int:
    env = set_up(needs.BENCHMARKS)
    provide_toolkits(env)
    if not arguments or "peers" in arguments:
        provide_peers(env)
    become(["python", "-m", "bench", *arguments], env)


def soak(arguments: list[str]) -> int:
    become(["python", "-m", "bench.soak", *arguments], set_up(needs.MANUAL))


def python_with_gpu() -> str:
    """The caller's Python if it can reach a GPU, else the one that another command has set up."""
    made = Environment.detect().python
    causes = []
    for python in dict.fromkeys([sys.executable, *([str(made)] if made.exists() else [])]):
        probe = subprocess.run([python, "-c", GPU_PROBE], capture_output=True, text=True)
        if probe.returncode == 0:
            return python
        causes.append(f"  {python}: {probe.stderr.strip()}")
    raise SetupError(
        "no usable GPU. This check needs an NVIDIA GPU with its driver, and a Python with CuPy, "
        "pytest, SciPy, rosbags, PyYAML and pillow (./dev test installs them).\n"
        + "\n".join(causes)
    )


def gpu(arguments: list[str]) -> int:
    python = python_with_gpu()
    build = Build(ROOT, ROOT / "build" / "gpu", dict(os.environ, UNISIM_REQUIRE_GPU="1"))
    with locked(build.folder):
        build_kernels(build)
    env = with_checkout(build.env, [build])
    tests = [python, "-m", "pytest", *KERNEL_TESTS]
    if status := subprocess.call(tests, env=env, cwd=ROOT):
        return status
    become([python, "-m", "bench", "--gpu", *arguments], env)


COMMANDS: dict[str, Callable[[list[str]], int]] = {
    "demo": demo,
    "test": test,
    "test-on": test_on,
    "exec": execute,
    "bench": bench,
    "soak": soak,
    "gpu": gpu,
}


def main(arguments: list[str]) -> int:
    name = arguments[0] if arguments else ""
    if name in ("-h", "--help", "help"):
        print(__doc__, end="")
        return 0
    if name not in COMMANDS:
        if name:
            say(f'unknown command "{name}"')
        print(__doc__, end="", file=sys.stderr)
        return 2
    try:
        return COMMANDS[name](arguments[1:])
    except SetupError as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
