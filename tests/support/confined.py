"""Runs a command under a Docker seccomp profile, as a container does: `confined.py PROFILE COMMAND...`.

Root becomes the image's user, since Chromium's sandbox does not start under root.
"""

import json
import os
import sys
from pathlib import Path

import pyseccomp

_AS_THE_IMAGES_USER = [
    *("setpriv", "--reuid=10001", "--regid=10001", "--clear-groups"),
    # The interpreter and the checkout may lie in root's own folders.
    *("--inh-caps=+dac_override", "--ambient-caps=+dac_override"),
]


def comparison(argument):
    operator = getattr(pyseccomp, argument["op"].removeprefix("SCMP_CMP_"))
    return pyseccomp.Arg(argument["index"], operator, argument["value"], argument.get("valueTwo", 0))


def load(profile):
    assert profile["defaultAction"] == "SCMP_ACT_ERRNO"
    syscalls = pyseccomp.SyscallFilter(pyseccomp.ERRNO(profile["defaultErrnoRet"]))
    for rule in profile["syscalls"]:
        assert rule["action"] == "SCMP_ACT_ALLOW"
        for name in rule["names"]:
            syscalls.add_rule(pyseccomp.ALLOW, name, *map(comparison, rule.get("args", [])))
    syscalls.load()  # which also sets no-new-privileges


if __name__ == "__main__":
    _, path, *command = sys.argv
    load(json.loads(Path(path).read_text()))
    if os.geteuid() == 0:
        command = [*_AS_THE_IMAGES_USER, *command]
    os.execvp(command[0], command)
