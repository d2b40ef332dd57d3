"""The files that scenario tests read: their own, and public data beside the repository."""

from pathlib import Path

import pytest

from unisim_ros.scenario import Scenario, ScenarioError

DATA = Path(__file__).parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason=f"{DATA} is absent")


def load(folder, content):
    path = folder / "fleet.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Scenario.load(path)


def refusal(folder, content):
    """The message that a scenario with this content gets, without the folder's name."""
    with pytest.raises(ScenarioError) as caught:
        load(folder, content)
    return str(caught.value).replace(f"{folder}/", "")
