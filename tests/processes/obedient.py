"""A child program that does whatever it is told."""

import os
import sys
import time

from lagotto.errors import Challenged
from lagotto.runtime.child import ParentConnection

parent = ParentConnection()


def obey(order):
    match order:
        case "pid":
            print("noise that a library might make", flush=True)
            return os.getpid()
        case "refuse":
            raise Challenged("a bot check", fix="use another source")
        case "fail":
            raise KeyError(os.environ["PASSWORD"])
        case "allocate":
            return len(bytearray(500 << 20))
        case "exit":
            sys.exit(1)
        case "hang":
            time.sleep(600)
        case "work":
            for percent in range(15):
                time.sleep(0.1)
                parent.report_progress(percent)
    return order


parent.serve(str, obey)
