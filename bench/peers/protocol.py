"""How a peer's program talks to the benchmark. It uses nothing but the standard library.

The first line of input is the job, in JSON. Each later line asks for the job's number of steps,
and gets one line of JSON: their CPU time in s, and then each agent's (x, y).
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from typing import Any

ANSWER = "answer: "  # sets its line apart from whatever the peer prints

Job = dict[str, Any]
Fleet = tuple[Callable[[], object], Callable[[], list[Any]]]  # takes a step; gives the positions


def serve(build: Callable[[Job], Fleet]) -> None:
    job = json.loads(sys.stdin.readline())
    step, positions = build(job)
    for _ in sys.stdin:
        began = time.process_time()
        for _ in range(job["steps"]):
            step()
        answer = {"seconds": time.process_time() - began, "positions": positions()}
        print(f"\n{ANSWER}{json.dumps(answer)}", flush=True)
