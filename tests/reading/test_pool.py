import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from lagotto.runtime.system import usable_cpus
from tests.support.server import wait_for
from tests.support.site import article


def workers(server):
    children = psutil.Process(server.process.pid).children()
    return [child for child in children if child.status() != psutil.STATUS_ZOMBIE]


def reads(server, site, name):
    return server.ask("/extract", urls=site.add(f"/{name}", article(name)))["results"][0]["title"] == name


def test_a_killed_worker_is_replaced(serve, site):
    server = serve()
    for round in ("one", "two", "three"):
        assert reads(server, site, round)
        for worker in workers(server):
            worker.kill()
    assert reads(server, site, "four")


def test_a_deadline_really_stops_a_stuck_worker(serve, site):
    server = serve(workers=1)
    assert reads(server, site, "before")
    (stuck,) = workers(server)
    stuck.send_signal(signal.SIGSTOP)
    response = server.ask("/extract", urls=site.add("/stuck", article("Stuck")), timeout=1)
    assert "timeout" in response["failed_results"][0]["error"]
    wait_for(lambda: not stuck.is_running())
    assert reads(server, site, "after")


@pytest.mark.slow
def test_heavy_pages_leave_a_worker_for_small_ones(serve, site):
    server = serve(workers=2)
    assert reads(server, site, "before")
    both = workers(server)
    for worker in both:
        worker.send_signal(signal.SIGSTOP)  # stands for pages that take very long
    table = "<table>" + "<tr><td>cell</td></tr>" * 90_000
    with ThreadPoolExecutor() as threads:
        urls = [site.add(f"/heavy/{n}", table) for n in range(4)]
        heavy = threads.submit(server.ask, "/extract", urls=urls, timeout=60)
        try:
            wait_for(lambda: 'queue="read"} 3' in server.http.get("/metrics").text)  # only one took a worker
        finally:
            for worker in both:
                worker.send_signal(signal.SIGCONT)
        assert reads(server, site, "small")
        assert not heavy.done()
    assert len(heavy.result()["results"]) == 4


def test_nothing_more_is_fetched_while_the_readers_are_far_behind(serve, site):
    server = serve(workers=1)
    assert reads(server, site, "before")
    (worker,) = workers(server)
    worker.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor() as threads:
        urls = [site.add(f"/{n}", article(n)) for n in range(20)]
        threads.submit(server.ask, "/extract", urls=urls, timeout=60)
        wait_for(lambda: 'queue="read"} 19' in server.http.get("/metrics").text)
        late = threads.submit(reads, server, site, "late")
        wait_for(lambda: 'queue="read"} 20' in server.http.get("/metrics").text)
        fetched_early = site.hits("/late")
        worker.send_signal(signal.SIGCONT)
    assert (fetched_early, late.result()) == ([], True)


def test_workers_get_no_secrets_and_end_with_a_killed_server(serve, site):
    server = serve(anthropic_api_key="very-secret", workers=1)
    assert reads(server, site, "page")
    (worker,) = workers(server)
    assert "very-secret" not in str(worker.environ())
    server.process.kill()
    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize(("quota", "cpus"), [("50000 100000", 1), ("max 100000", None)])
def test_a_containers_cpu_quota_counts(tmp_path, quota, cpus):
    (tmp_path / "cpu.max").write_text(quota)
    without_quota = usable_cpus(tmp_path / "absent")
    assert 1 <= without_quota <= os.cpu_count()
    assert usable_cpus(tmp_path / "cpu.max") == (cpus or without_quota)
