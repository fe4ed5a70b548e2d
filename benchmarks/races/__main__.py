"""Run one side of a race, and print its figures as JSON: `python -m races SUBJECT RACE SIDE`."""

import contextlib
import json
import sys
import time

from races import InProcess, races_of

subject, name, side = sys.argv[1:]
race, timed = races_of(subject)[name], {}
with contextlib.redirect_stdout(sys.stderr):
    work = getattr(race, side)() if isinstance(race, InProcess) else getattr(race, side)
    started = time.perf_counter(), time.process_time()
    figures = work()
    if isinstance(race, InProcess):
        timed["seconds"] = time.perf_counter() - started[0], time.process_time() - started[1]
# Some peers print from compiled code, so a line of dashes marks where the JSON starts.
print("\n---\n", json.dumps({"metrics": dict(figures), **timed}, default=float), flush=True)
