import json

import pytest

from unisim_ros.cli.main import main


@pytest.fixture
def unisim(capsys, tmp_path, monkeypatch):
    """`unisim(*words)` runs in tmp_path, and gives the status, the result and standard error."""
    monkeypatch.chdir(tmp_path)

    def run(*words, text=False):
        status = main([*map(str, words), "--backend", "cpu", *([] if text else ["--json"])])
        out, err = capsys.readouterr()
        return status, (out if text else json.loads(out or "null")), err

    return run


@pytest.fixture
def scenario_file(tmp_path):
    def write(scenario, **more):
        path = tmp_path / "scenario.json"
        path.write_text(json.dumps({**scenario, **more}))
        return path

    return write
