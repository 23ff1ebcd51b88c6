"""Mixed traffic for a long time, with a fifth of the sites misbehaving. Linux only.

    python -m bench.soak --minutes 10

Exits with 1 unless every check holds. Memory is the PSS of the server and all its children.
"""

import argparse
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress
from statistics import median, quantiles
from urllib.parse import urlsplit

import psutil

from bench.soak_traffic import ALL_KEYS, QUITTER, SOAK_MIX, Traffic, job_status
from bench.soak_web import Web, shared_stores

_MAX_GROWTH = 1.10  # from the second quarter of the run to the last
_LEAST_SHARE = 0.95  # a server that refused or failed everything would pass every other check
_SETTLE_SECONDS = 300


def family(pid):
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def living(processes):
    alive = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive


def role(process):
    with suppress(psutil.Error):
        command = " ".join(process.cmdline())
        for name, mark in {
            "readers": "lagotto.reading",
            "ranker": "lagotto.ranking",
            "server": "--port",
        }.items():
            if mark in command:
                return name
        return "browser" if "chrom" in command or "playwright" in command else "other"
    return "other"


def megabytes_by_role(processes):
    sizes = Counter()
    for process in processes:
        with suppress(psutil.Error):
            sizes[role(process)] += process.memory_full_info().pss / 1e6
    return sizes


def holds_soon(condition, seconds):
    give_up = time.monotonic() + seconds
    while not (held := condition()) and time.monotonic() < give_up:
        time.sleep(0.5)
    return bool(held)


def watch(server, seconds):
    """Samples of memory, and every process that was seen."""
    samples, seen, began = [], set(), time.monotonic()
    while (elapsed := time.monotonic() - began) < seconds:
        time.sleep(2)
        seen.update(processes := family(server.process.pid))
        samples.append(megabytes_by_role(processes))
        if len(samples) % 10 == 0:
            sizes = ", ".join(f"{name} {size:.0f}" for name, size in sorted(samples[-1].items()))
            print(f"{elapsed:4.0f} s  MB: {sizes}; descriptors: {processes[0].num_fds()}", flush=True)
    return samples, seen


def show_load(server, seconds):
    """What the server got of the CPUs. Timings mean little if other programs took much of them."""
    processes = family(server.process.pid)
    used = Counter({"ended processes": sum(processes[0].cpu_times()[2:4])})
    for process in processes:
        with suppress(psutil.Error):
            used[role(process)] += sum(process.cpu_times()[:2])
    shares = ", ".join(f"{name} {cpu / seconds:.2f}" for name, cpu in used.most_common())
    print(f"CPUs used, of {psutil.cpu_count()}: {shares}")
    for line in server.http.get("/metrics").text.splitlines():
        if line.startswith("lagotto_worker_restarts_total"):
            print(line)


def show_traffic(traffic, seconds):
    print(f"\n{traffic.count()} requests, {traffic.count() / seconds:.1f} a second")
    print(f"{'kind':18}{'p50 s':>7}{'p99 s':>7}{'max s':>7}  statuses")
    for kind, times in sorted(traffic.seconds.items()):
        p99 = quantiles(times * 2, n=100, method="inclusive")[98]
        print(f"{kind:18}{median(times):7.2f}{p99:7.2f}{max(times):7.2f}  {dict(traffic.statuses[kind])}")
    for reason, count in traffic.lost_pages.most_common(5):
        print(f"a good site's page was lost {count} times: {reason}")
    for fault, count in traffic.faults.most_common(20):
        print(f"fault, {count} times: {fault}")


def check_traffic(traffic):
    refused, pages = traffic.count(429, 503), traffic.good_pages
    late = sum(count for fault, count in traffic.faults.items() if "deadline" in fault)
    yield "no 500, and no other wrong answer", traffic.faults.total() == late, traffic.faults.total() - late
    yield "no request past its deadline", not late, late
    yield "few requests refused", refused <= (1 - _LEAST_SHARE) * traffic.count(), refused
    yield "good sites' pages are read", pages["read"] >= _LEAST_SHARE * pages["asked"] > 0, dict(pages)


def check_memory(samples):
    quarter = len(samples) // 4
    early, late = (
        median(s.total() for s in part) for part in (samples[quarter : -2 * quarter], samples[-quarter:])
    )
    peak = max(sample.total() for sample in samples)
    yield (
        "memory is level",
        late <= _MAX_GROWTH * early,
        f"{early:.0f} MB, then {late:.0f} MB; peak {peak:.0f}",
    )


def check_aftermath(server, web, traffic, store_ports):
    def statuses():
        return Counter(job_status(server, *job) for job in traffic.jobs)

    def connections():
        return [
            each.raddr
            for each in process.net_connections("tcp")
            if each.raddr and each.raddr.port not in store_ports
        ]

    holds_soon(lambda: not statuses().keys() & {"pending", "in_progress"}, _SETTLE_SECONDS)
    yield "every accepted research job is completed", statuses().keys() <= {"completed"}, dict(statuses())

    # With the web and the clients gone, no connection has a reason to stay.
    web.close()
    server.post("/search", QUITTER, query="a pool drops its dead connections when it is next used")
    server.http.close()
    process = psutil.Process(server.process.pid)
    closed = holds_soon(lambda: not connections(), 60)
    yield "no socket is left open", closed, connections()[:5]
    children = process.children()
    roles = Counter(map(role, children))
    few = roles["readers"] <= max(2, psutil.cpu_count()) and roles["ranker"] <= 1 + max(
        2, psutil.cpu_count() // 2
    )
    tidy = few and roles["browser"] <= 1 and not roles["other"] and living(children) == children
    yield "no process piles up", tidy, dict(roles)
    yield "no error in the log", "Traceback" not in server.log, server.log.count("Traceback")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--clients", type=int, default=100)
    parser.add_argument("--shared", action="store_true", help="use Redis and PostgreSQL")
    parser.add_argument("--log", type=argparse.FileType("w"), help="keep the server's log here")
    options = parser.parse_args()
    seconds = max(20, 60 * options.minutes)

    with ExitStack() as stack:
        stores = shared_stores(stack) if options.shared else {}
        web = stack.enter_context(Web())
        # A cache this small is full early on, so that evicting is part of the trial.
        server = stack.enter_context(
            web.server(misbehaving=True, api_keys=ALL_KEYS, cache_max_mb=64, **stores)
        )
        with Traffic(server.url, web.port, clients=options.clients, mix=SOAK_MIX) as traffic:
            samples, seen = watch(server, seconds)
            show_load(server, seconds)
        show_traffic(traffic, seconds)
        store_ports = {urlsplit(url).port for url in stores.values()}  # their pools rightly stay open
        checks = [
            *check_traffic(traffic),
            *check_memory(samples),
            *check_aftermath(server, web, traffic, store_ports),
        ]
        server.stop()
        gone = holds_soon(lambda: not living(seen), 10)
        checks.append(
            ("a clean exit leaves no process", gone and not server.process.returncode, len(living(seen)))
        )
        if options.log:
            options.log.write(server.log)
    print()
    for name, held, figure in checks:
        print(f"{'ok    ' if held else 'FAILED'}  {name} ({figure})")
    sys.exit(not all(held for _, held, _ in checks))


if __name__ == "__main__":
    main()
