"""The page in real Chromium. Loading it is most of the cost, so the tests share one."""

import http.server
import threading
from urllib.parse import urlsplit

import numpy as np
import pytest

from test.web.chromium import launched
from test.web.served import TWO_CRASHES, record, served, simulation
from unisim_ros.recording import Recorder, Replay
from unisim_ros.web import Live, Playback

# Where the browser's own scene has the bodies.
BODIES = """Array.from(Object.entries(window.__viserSceneTree?.getState() ?? {})
    .find(([name]) => name.endsWith("/bodies 0"))?.[1].message.props.batched_positions ?? [])"""
CONNECT = """([url, version]) => new Promise(done => {
    const socket = new WebSocket(url.replace("http", "ws"), [`viser-v${version}`]);
    socket.onopen = () => done(true);
    socket.onclose = () => done(false);
})"""


@pytest.fixture(scope="module")
def tab():
    with launched() as browser:
        tab = browser.new_page(viewport={"width": 900, "height": 480})
        tab.set_default_timeout(120_000)
        yield tab


@pytest.fixture
def page(tab):
    errors = []
    tab.on("pageerror", lambda error: errors.append(error))
    yield tab
    assert not errors


def visit(page, dashboard):
    page.goto(dashboard.url)
    # viser's note that WebGL runs in software lies over the buttons.
    page.add_style_tag(content=".mantine-Notifications-root {display: none}")
    says(page, "status", "agents")


def says(page, panel, text):
    page.locator(f"#unisim-{panel}", has_text=text).wait_for()


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click(force=True)  # without awaiting frames


def shows(page, positions):
    """Waits until the bodies' x are these, relative to the first."""
    page.wait_for_function(
        f"""xs => xs.every((x, k) => Math.abs({BODIES}[3 * k] - {BODIES}[0] - x) < 1e-4)""",
        arg=(positions - positions[0]).tolist(),
        polling=100,
    )


def test_a_user_watches_pauses_sets_a_goal_and_injects_an_obstacle(page, tmp_path):
    mover = {"name": "mover", "x": -3, "y": 2, "command": [0.5, -0.25]}
    waiter = {"name": "waiter", "driver": "suggestion"}
    sim = simulation(agents=[waiter, mover, {"x": 3, "y": -2}])
    fetched, blocked = [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("console", lambda line: "Security Policy" in line.text and blocked.append(line.text))
    with Recorder(sim, tmp_path / "run"), served(Live(sim, speed=0.25)) as dashboard:
        visit(page, dashboard)
        first = page.wait_for_function(f"{BODIES}[3]", polling=100).json_value()
        page.wait_for_function(f"{BODIES}[3] != {first}", polling=100)

        press(page, "Pause")
        says(page, "status", "paused")
        steps = sim.steps
        press(page, "Step")
        says(page, "status", f"step{steps + 1:,}real")
        shows(page, sim.state.x)

        page.mouse.click(450, 240)  # the middle of the view
        says(page, "agent", "stopped: it has no goal")
        press(page, "Set goal")
        says(page, "prompt", "goal of waiter")
        page.mouse.click(500, 240)
        says(page, "agent", "m away")
        assert 0.3 < sim.state.goal_x[0] < 2 and abs(sim.state.goal_y[0]) < 0.1

        press(page, "Obstacle")
        says(page, "prompt", "obstacle")
        page.mouse.click(450, 150)
        says(page, "status", "agents4")
        assert abs(sim.state.x[3]) < 0.1 and sim.state.y[3] > 0.5
        press(page, "Step")
        says(page, "status", f"step{steps + 2:,}real")
    replay = Replay(tmp_path / "run")
    assert len(list(replay)) == steps + 2
    assert replay.identical and replay.checksum == sim.checksum()
    own = (dashboard.url, f"blob:{dashboard.url}", "data:")
    assert fetched and all(url.startswith(own) for url in fetched) and not blocked


def test_a_user_scrubs_a_recording_whose_name_looks_like_markup(page, tmp_path):
    name = "<img src=x onerror=alert(1)> {1+1} **b** &amp;"
    record(simulation(**TWO_CRASHES), tmp_path / name, 200)
    playback = Playback(Replay(tmp_path / name), paused=True)
    # A dashboard's page that is still open takes up the next one on its port, as after a restart.
    port = urlsplit(page.url).port if page.locator("#unisim-status").count() else 0
    with served(playback, port) as dashboard:
        if not port:
            visit(page, dashboard)
        says(page, "status", "step0real")
        assert page.locator("#unisim-status h4").inner_text() == name

        press(page, "Next collision")
        says(page, "collisions", "2.25a, b")

        track = page.locator(".mantine-Slider-track")
        track.click(position={"x": 0.8 * track.bounding_box()["width"], "y": 1})
        says(page, "collisions", "6.25a, c")
        says(page, "status", "paused")
        page.wait_for_function("!/time[0-6][.]/.test(document.body.textContent)", polling=100)
        assert 7 < playback.time < 9
        shows(page, np.array([playback.time - 2.75, 0, 4]))

        press(page, "Next collision")
        says(page, "status", "time2.")

        press(page, "Reset")
        says(page, "collisions", "None so far")
        shows(page, np.array([-2.75, 0, 4]))


def test_a_page_from_another_origin_cannot_connect(page):
    import viser

    class Blank(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)  # which is a page

        def log_message(self, *_):
            pass

    other = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Blank)
    threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
    with other, served(Live(simulation("head_on"), paused=True)) as dashboard:
        page.goto(f"http://127.0.0.1:{other.server_port}")
        other.shutdown()
        with page.expect_console_message(lambda line: "response code: 403" in line.text):
            assert not page.evaluate(CONNECT, [dashboard.url, viser.__version__])
