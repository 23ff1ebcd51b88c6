"""The server of commit eb93d0b, which stops each job where its project's name says, to be killed there.

`before-2` stops a job before its step number 2 begins. `after-2` stops it once that step is stored, and
before its events are. Nothing about what the server writes is changed.
"""

import threading

from dbos import DBOS

from lagotto.cli import main

run_step = DBOS.run_step


def pause():
    print("a job is paused", flush=True)
    threading.Event().wait()


def pausing(options, function, job, records):
    project = job.input["project"] or ""
    if project == "crashed":
        raise RuntimeError
    if project.endswith(f"before-{len(records)}"):
        pause()
    step = run_step(options, function, job, records)
    if project.endswith(f"after-{len(records)}"):
        pause()
    return step


DBOS.run_step = pausing
main()
