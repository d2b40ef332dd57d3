"""The virtual clock under ordinary programs, with no ROS. A wait of an hour must take no time."""

import fcntl
import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

from unisim_ros.ros.closed_loop import guardian
from unisim_ros.ros.closed_loop.clock import has_ended
from unisim_ros.ros.closed_loop.programs import Programs
from unisim_ros.ros.closed_loop.supervisor import NO_CRASH, NO_HANG, ClosedLoop, Unsupported
from unisim_ros.ros.harness import Domain

HOUR = 3600


def python(code):
    return [sys.executable, "-c", textwrap.dedent(code)]


@pytest.fixture
def run(tmp_path):
    """`run(main, *others)` gives the output of `main`, and any failure."""

    def run(main, *others, seed=0, timeout=60):
        with ClosedLoop(tmp_path, seed) as loop:
            for words in others:
                loop.start(words)
            program, failure = loop.run(main, timeout)
            return program.log.read_text(), failure

    return run


WAITS = {
    "sleep": "time.sleep(HOUR)",
    "event": "threading.Event().wait(HOUR)",
    "timer": "(t := threading.Timer(HOUR, int)).start(); t.join()",
    "select": "select.select([os.pipe()[0]], [], [], HOUR)",
    "poll": "select.poll().poll(1000 * HOUR)",
    "asyncio": "asyncio.run(asyncio.sleep(HOUR))",
    "pipe": "r, w = os.pipe(); threading.Timer(HOUR, os.write, [w, b'.']).start(); os.read(r, 1)",
    "socket": "a, b = socket.socketpair(); threading.Timer(HOUR, b.close).start(); a.recv(1)",
    "child": "subprocess.run(['sleep', '3600'])",
    "spawn": "os.waitpid(os.posix_spawnp('sleep', ['sleep', '3600'], os.environ), 0)",
    "shell": "subprocess.check_output(['sh', '-c', 'sleep 1800 | cat; sleep 1800 & wait'])",
    "fork": "multiprocessing.Pool(2).map(time.sleep, [HOUR, HOUR], 1)",
    "killed child": "c = subprocess.Popen(['sleep', 'inf']); time.sleep(HOUR); c.kill(); c.wait()",
}


@pytest.mark.parametrize("wait", WAITS)
def test_a_wait_takes_its_time_on_the_clock(run, wait):
    output, failure = run(
        python(f"""
            import asyncio, multiprocessing, os, select, socket, subprocess, threading, time
            HOUR, began = {HOUR}, (time.monotonic(), time.time())
            {WAITS[wait]}
            print(round(time.monotonic() - began[0]), round(time.time() - began[1]))
        """)
    )
    assert (output, failure) == (f"{HOUR} {HOUR}\n", None)


@pytest.mark.slow
def test_so_does_each_wait_of_cpp(run, tmp_path):
    source, program = Path(__file__).with_name("waits.cpp"), tmp_path / "waits"
    subprocess.run([os.getenv("CXX", "c++"), "-std=c++17", source, "-o", program], check=True)
    waits = dict(line.split() for line in run([str(program)])[0].splitlines())
    assert f"random {waits.pop('random')}" in run([str(program)])[0]
    assert len(waits) == 10
    assert waits == dict.fromkeys(waits, str(1000 * HOUR))


@pytest.mark.parametrize(
    "body", ["pass", "os.sched_yield()", "time.sleep(0)", "select.select([], [], [], 0)"]
)
def test_a_busy_loop_lets_time_pass(run, body):
    loop = f"end = time.monotonic() + 0.1\nwhile time.monotonic() < end: {body}\nprint('done')"
    assert run(python(f"import os, select, time\n{loop}")) == ("done\n", None)


RACE = """
    import random, socket, sys, threading, time
    def send(name):
        for _ in range(40):
            sum(range(random.randrange(20_000)))
            time.sleep(random.choice([0, 0.001]))
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(name.encode(), sys.argv[1])
    time.sleep(1)
    for name in set(sys.argv[2]):
        threading.Thread(target=send, args=[name]).start()
"""
LISTEN = """
    import socket, sys
    (inbox := socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)).bind(sys.argv[1])
    print(b"".join(inbox.recv(1) for _ in range(240)).decode())
"""


def test_racing_threads_and_processes_arrive_in_one_order_for_each_seed(run, tmp_path):
    def order(seed):
        (address := tmp_path / "inbox").unlink(missing_ok=True)
        senders = ([*python(RACE), str(address), names] for names in ("abc", "xyz"))
        output, failure = run([*python(LISTEN), str(address)], *senders, seed=seed)
        assert (len(output), failure) == (241, None)
        return output

    assert len({order(0) for _ in range(5)}) == 1
    assert order(1) != order(0)


def test_a_burst_overflows_no_socket(run):
    output, _ = run(
        python("""
            import socket, threading
            inbox, out = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
            inbox.bind(("127.0.0.1", 0))
            send = lambda: [out.sendto(bytes(1000), inbox.getsockname()) for _ in range(5000)]
            threading.Thread(target=send).start()
            print(sum(len(inbox.recv(2000)) for _ in range(5000)))
        """)
    )
    assert output == "5000000\n"


WAITING = python("import time; time.sleep(100); print('undisturbed')")


def test_a_crash_is_named_with_its_last_output(run):
    output, failure = run(WAITING, python("import time; time.sleep(5); 1 / 0"))
    assert (failure.name, "undisturbed" in output) == (NO_CRASH, False)
    assert "exited with status 1" in failure.message
    assert "ZeroDivisionError" in failure.message


def test_a_child_that_is_no_ros_node_may_fail(run):
    parent = python("import subprocess, time; subprocess.run(['false']); time.sleep(999)")
    assert run(WAITING, parent) == ("undisturbed\n", None)


def test_a_program_that_never_waits_is_named(run):
    _, failure = run(WAITING, python("while True: pass  # spinner"), timeout=2)
    assert (failure.name, "spinner has not gone idle" in failure.message) == (NO_HANG, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["env", "-i", "/bin/sleep", "1000"], "sleep 1000 waits in a way"),
        (python("import os, time; os.system('sleep 1000 &'); time.sleep(999)"), "left running"),
    ],
)
def test_a_program_beyond_the_clock_is_found_out(run, words, cause):
    with pytest.raises(Unsupported, match=cause):
        run(python("import time\nwhile True: time.sleep(1)"), words)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_supervisor(tmp_path, number):
    escapee = "import os, time; os.setsid(); print(os.getpid(), os.environ['TMPDIR']); "
    family = ["sh", "-c", f'{sys.executable} -c "{escapee}time.sleep(1e9)" & sleep inf']
    supervisor = subprocess.Popen(
        python(f"""
            import pathlib, signal, sys
            from unisim_ros.ros.closed_loop.supervisor import ClosedLoop
            signal.signal(signal.SIGINT, signal.default_int_handler)
            with ClosedLoop(pathlib.Path({str(tmp_path)!r}), paced=True) as loop:
                loop.start({family!r})
                loop.run([sys.executable, "-c", "import time\\nwhile 1: time.sleep(0.1)"], 60)
        """),
        stderr=subprocess.DEVNULL,
    )

    def eventually(condition):
        deadline = time.monotonic() + 60
        while not (value := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return value

    log = tmp_path / "planner_1.log"
    eventually(lambda: log.exists() and log.read_text().endswith("\n"))
    pid, folder = log.read_text().split()
    supervisor.send_signal(number)
    supervisor.wait()
    eventually(lambda: has_ended(int(pid)) and not os.path.exists(folder))


@pytest.mark.parametrize("users", ["logs/new", ""])
def test_no_run_finds_the_ros_logs_of_another(run, tmp_path, monkeypatch, users):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROS_LOG_DIR", users)
    program = python("import os, time; os.mkdir(f'{os.environ[\"ROS_LOG_DIR\"]}/{time.time()}')")
    assert run(program) == run(program) == ("", None)
    assert len(list(tmp_path.glob("logs/new/*/*"))) == (2 if users else 0)


def test_a_program_sees_all_the_processors(run):
    output, _ = run(python("import os; print(sorted(os.sched_getaffinity(0)))"))
    assert output == f"{sorted(os.sched_getaffinity(0))}\n"


def test_a_python_thread_that_never_waits_lets_its_worker_have_the_gil(run):
    program = """
        import concurrent.futures, os, time
        began, job = time.monotonic(), concurrent.futures.ThreadPoolExecutor().submit(os.getcwd)
        while not job.done():
            os.stat(".")
        print(round(time.monotonic() - began, 3))
    """
    assert run(python(program), timeout=10) == ("0.0\n", None)


def test_shared_memory_that_another_program_has_taken_since_is_left_to_it(tmp_path):
    free, taken = (Path("/dev/shm", f"fastrtps_test{os.getpid()}{end}") for end in "ab")
    with open(f"{taken}_el", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for file in (free, Path(f"{free}_el"), taken):
            file.touch()
        programs = Programs()
        (programs.folder / "segments").write_text(f"{free.name}\n{taken.name}\n")
        programs.close()
        left = sorted(taken.parent.glob(f"fastrtps_test{os.getpid()}*"))
    for file in left:
        file.unlink()
    assert left == [taken, Path(lock.name)]


def test_shared_memory_of_a_program_that_is_slow_to_die_is_removed(tmp_path):
    segment, programs = Path(f"/dev/shm/fastrtps_test{os.getpid()}c"), Programs()
    (programs.folder / "segments").write_text(f"{segment.name}\n")
    code = f"""
        import fcntl, signal
        fcntl.flock(lock := open("{segment}_el", "w"), fcntl.LOCK_EX)
        memory = b"1" * 500_000_000  # which Linux frees before it closes the files
        open("{segment}", "w"), signal.pause()
    """
    program = programs.start(python(code), {}, tmp_path / "log")
    while not segment.exists() and program.process.poll() is None:
        time.sleep(0.01)
    assert program.process.poll() is None
    programs.close()
    left = list(segment.parent.glob(f"{segment.name}*"))
    for file in left:
        file.unlink()
    assert not left


def test_a_run_begins_without_the_ports_that_were_left_in_its_domain(tmp_path, monkeypatch):
    monkeypatch.setattr(guardian, "SHARED_MEMORY", str(tmp_path))
    with Domain() as domain:
        first = 7400 + 250 * domain.id
        kept = [f"fastdds_port{first + 15}{end}" for end in ("", "_el")]
        kept.append(f"fastdds_port{first + 250}")
        left = [f"fastrtps_port{first + 11}", f"sem.fastdds_port{first + 13}_mutex"]
        for name in (*kept, *left):
            (tmp_path / name).touch()
        with open(tmp_path / kept[1]) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            ClosedLoop(tmp_path, domain=domain).close()
    assert {file.name for file in tmp_path.iterdir()} == set(kept)
