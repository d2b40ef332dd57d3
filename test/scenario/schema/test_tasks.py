"""The keys `tasks` and `wander`, and files of jobs."""

import json

import pytest

from unisim_ros import Scenario, ScenarioError
from unisim_ros.scenario import Job, ScenarioWarning
from unisim_ros.scenario.format_1 import as_format_1
from unisim_ros.scenario.plain import plain_data

HEAD = """crowds: [{count: 2}]
tasks:
  stations:
    - {name: Dock 1, x: 0, y: 0}
    - {name: "7", x: 5, y: 0, role: drop}
"""
JOBS = (Job(0, "Dock 1", "7"), Job(12.5, "Dock 1", "7"))


def load(folder, text, jobs=""):
    (folder / "jobs.csv").write_bytes(jobs if isinstance(jobs, bytes) else jobs.encode())
    (folder / "site.yaml").write_text(text)
    return Scenario.load(folder / "site.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "time,pick,drop\n0,Dock 1,7\n12.5,Dock 1,7",
        "0,Dock 1,7\n\n12.5, dock 1 ,7,\n",
        "\ufeffsep=;\r\nTime (s);From;To\r\n0;Dock 1;7\r\n12,5;Dock 1;7\r\n;;\r\n",
        'Orders\n"order id","drop","pick time","pick"\n"a,1","7","0","Dock 1"\nb,7,"12,5",Dock 1',
        "# time\tpick\tdrop\n0\tDock\u00a01\t7\n# later\n1.25e1\tDock 1\t7\n".encode("utf-16"),
        "Release 3, from May 1, to May 2\ntime,pick,drop\n0,Dock 1,7\n12.5,Dock 1,7",
        "time,pick,drop,volume m3\n0,Dock 1,7,2\n12.5,Dock 1,7,3",
        '"Time\n(s)",pick,drop,note\n0,Dock 1,7,"was:\n3,Dock 1,7\n"\n12.5,Dock 1,7,12" box',
        'time;pick;drop;note\n0;Dock 1;7;"a ""b""\n# c"\n12,5;Dock 1;7;"d;"',
        "order,time,pick,drop\n#1001,0,Dock 1,7\n# 1002,5,Dock 1,7\n#1003,12.5,Dock 1,7",
        "time,pick,drop\n0,Dock 1,7\n#5,Dock 1,7\n12.5,Dock 1,7",
        "StartTime,PickStation,DropStation\n0,Dock 1,7\n12.5,Dock 1,7",
        "source,time,from,to\nshop,0,Dock 1,7\nshop,12.5,Dock 1,7",
        "time (h:mm:ss),pick,drop\n0:00:00,Dock 1,7\n0:00:12.5,Dock 1,7",
    ],
)
def test_a_file_of_jobs_reads_however_it_was_saved(tmp_path, text):
    scenario = load(tmp_path, HEAD + "  file: jobs.csv", text)
    assert scenario.tasks.jobs == JOBS
    for data in (scenario.to_dict(), plain_data(scenario)):
        assert Scenario.from_dict(json.loads(json.dumps(data))) == scenario


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "time,pick,drop\n0,Dock 1,7\n1,Dock 2,7",
            'jobs.csv:3: pick names "Dock 2"',
        ),
        ("0,7,Dock 1", 'jobs.csv:1: pick names "7", whose role is drop'),
        ("time,pick,drop\n08:00,Dock 1,7", "jobs.csv:2: time must be a number"),
        ("time,pick,drop\n#N/A,Dock 1,7", "jobs.csv:2: time must be a number"),
        ("time;pick;drop\n1,200;Dock 1;7", "jobs.csv:2: time must be a number"),
        ("time,pick,drop\n1,5,Dock 1,7", "jobs.csv:2: has 4 values, where 3"),
        ("time (min),pick,drop\n1,Dock 1,7", "jobs.csv:1: must have times in seconds"),
        (
            "when,pick,drop\n1,Dock 1,7",
            "jobs.csv:1: has more columns than pick and drop",
        ),
        ("time,pick,drop\n", "jobs.csv: has no jobs"),
        ("time (hr),pick,drop\n1,Dock 1,7", "jobs.csv:1: must have times in seconds"),
        ("time_msec,pick,drop\n1,Dock 1,7", "jobs.csv:1: must have times in seconds"),
        ("load time,due time,pick,drop\n1,2,Dock 1,7", ':1: has both "load time" and "due time"'),
        ("id,time,pick,drop\nB7,0,Dock 1,7\n#8,0,Dock 1,7", ":3: could be a job or a comment"),
        ('time,pick,drop,note\n0,Dock 1,7,"a\n1,Dock 1,7,b', ':2: has a cell that begins with "'),
        ('time,pick,drop,note\n0,Dock 1,7,"a\nb"\n1,Dock 2,7', ':4: pick names "Dock 2"'),
        ("time,pick,drop\n0,Süd,7".encode("cp1252"), "no such station; save the file as UTF-8"),
    ],
)
def test_a_wrong_job_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(ScenarioError) as error:
        load(tmp_path, HEAD + "  file: jobs.csv", text)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "    - {name: '7', x: 1, y: 1}", ':6: tasks.stations[2].name "7" is already'),
        (HEAD + "    - {name: c, x: 1}", ':6: tasks.stations[2] needs "y"'),
        (HEAD + "  jobs: none\n  rate: 5", ":7: tasks.rate is for random jobs"),
        (HEAD + "  jobs: jobs.csv", 'write "file: jobs.csv"'),
        (HEAD.replace("y: 0}", "y: 0, role: drop}"), "need one at which jobs can begin"),
        ("agents: []\ntasks: {rate: 5}", ':2: tasks.rate needs "stations"'),
        ("agents: []\ntasks: [1]", "tasks must be true, for endless random goals, or a mapping"),
        ("agents: []\nexpectations: [{kind: throughput, at_least: 1}]", 'needs "tasks"'),
        ("agents: [{wander: true, takes_tasks: true}]", "wander cannot be given together"),
        ("agents: [{wander: true, route: [[1, 1]]}]", "wander needs a driver that heeds goals"),
        (
            "walls: [{closed: true, points: [[1, 1], [3, 1], [2, 3]]}]\n"
            "crowds: [{count: 1, wander: [[0, 0], [2, 2]]}]",
            "crowds[0].wander[1] at (2, 2) is inside a wall",
        ),
    ],
)
def test_a_wrong_key_is_refused(tmp_path, text, message):
    with pytest.raises(ScenarioError) as error:
        load(tmp_path, text)
    assert message in str(error.value)


def test_tasks_that_nobody_takes_get_a_warning():
    with pytest.warns(ScenarioWarning, match="no agent takes the tasks"):
        Scenario.from_dict({"agents": [{}], "tasks": True})


def test_a_scenario_without_tasks_has_none_in_format_1():
    assert "tasks" not in as_format_1(Scenario.from_dict({"agents": []}).to_dict())
    assert "tasks" in as_format_1(Scenario.from_dict({"agents": [], "tasks": True}).to_dict())


def test_a_file_in_a_code_page_with_clock_times_reads(tmp_path):
    text = "time;pick;drop;Größe\r\n0:00:00;Dock 1;7;groß\r\n1:02:03;Dock 1;7;\r\n".encode("cp1252")
    scenario = load(tmp_path, HEAD + "  file: jobs.csv", text)
    assert [job.time for job in scenario.tasks.jobs] == [0, 3723]


@pytest.mark.parametrize(
    ("pick", "drop", "text"),
    [
        ("pick A", "drop B", "pick A,drop B\npick A,drop B"),
        ("pick", "drop", "pick,drop\npick,drop\npick,drop"),
        ("pick", "drop", "0,pick,drop\n0,pick,drop"),
        ("#1", "#2", "pick,drop\n#1,#2\n#3,#2\n#1,#2"),
    ],
)
def test_a_station_is_not_taken_for_a_title_or_a_comment(tmp_path, pick, drop, text):
    head = HEAD.replace("Dock 1", f'"{pick}"').replace("7", drop)
    assert load(tmp_path, head + "  file: jobs.csv", text).tasks.jobs == (Job(0, pick, drop),) * 2
