"""The tutorial's files and commands do what it says."""

import re
import subprocess

from test.manual import blocks, page_text

PAGE = "tutorial.md"


def test_the_fault_is_caught_replayed_and_mended(tmp_path):
    def run(command):
        assert f"\n{command}\n" in page_text(PAGE)
        return subprocess.run(command.split(), cwd=tmp_path, capture_output=True, text=True)

    (scenario,), (faulty, mended) = blocks(PAGE, "yaml"), blocks(PAGE, "python")
    (tmp_path / "aisle.yaml").write_text(scenario)
    (tmp_path / "test_aisle.py").write_text(faulty)
    failed = run("pytest test_aisle.py")
    assert failed.returncode == 1
    assert re.search(r"robot1.*cart.* 2\.6\d* s", failed.stdout) and "last_run" in failed.stdout
    for command in ("unisim replay last_run", "unisim plot last_run"):
        done = run(command)
        assert done.returncode == 0, done.stderr
    (tmp_path / "test_aisle.py").write_text(faulty + mended)
    passed = run("pytest test_aisle.py")
    assert passed.returncode == 0, passed.stdout
