"""What can be checked of the containers and workflows without a container engine."""

import errno
import json
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from ctypes.util import find_library
from pathlib import Path

import httpx2
import pytest
import yaml

from lagotto.settings import Settings, load_settings
from lagotto.sources.builtin.registry import DEFAULT_WEB_ENGINES
from tests.crawl.browsers import need_browser
from tests.sources.engines import Engines
from tests.sources.searx import wait_for_port
from tests.sources.stub import Stub, free_port
from tests.support.loopback import Reply
from tests.support.needs import need
from tests.support.server import COMMAND, environment

ROOT = Path(__file__).parent.parent
SECCOMP = ROOT / "docker" / "seccomp.json"
RENDERING_CHECK = ROOT / "docker" / "check_rendering.py"
CLONE_NEWUSER = 0x10000000
WORKFLOWS = ROOT / ".github" / "workflows"
LIVE_JOB = yaml.safe_load((WORKFLOWS / "live-engines.yml").read_text())["jobs"]["search"]
LIVE_CASES = LIVE_JOB["strategy"]["matrix"]["include"]


def services(folder, *options, env=""):
    """The services as Compose resolves them, with `env` as the .env file."""
    command = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    works = (
        shutil.which(command[0]) and not subprocess.run([*command, "version"], capture_output=True).returncode
    )
    need(works, "needs Docker Compose")
    shutil.copy(ROOT / "compose.yaml", folder)
    if env:
        (folder / ".env").write_text(env)
    output = subprocess.check_output([*command, *options, "config", "--format", "json"], cwd=folder)
    return json.loads(output)["services"]


def settings_of(service, monkeypatch):
    # A file of the image would have to exist on this machine too.
    assert service["environment"].pop("BROWSER_PATH") == "/usr/bin/chromium"
    for name, value in service["environment"].items():
        monkeypatch.setenv(name, value)
    return load_settings()


def test_compose_up_is_lagotto_over_searxng_with_no_key(tmp_path, monkeypatch):
    started = services(tmp_path)
    assert started.keys() == {"lagotto", "searxng"}
    settings = settings_of(started["lagotto"], monkeypatch)
    assert (settings.sources, settings.searxng_url) == (["searxng", "builtin"], ["http://searxng:8080"])
    assert settings.allow_anonymous
    assert "lagotto:*" in settings.mcp_allowed_hosts


def test_dot_env_reaches_lagotto_but_not_its_host_folders(tmp_path, monkeypatch):
    env = "API_KEYS=one,two\nMCP_ALLOWED_HOSTS=search.example\nDATA_DIR=/home/me/data\n"
    env += "BROWSER_PATH=/home/me/chrome\n"
    settings = settings_of(services(tmp_path, env=env)["lagotto"], monkeypatch)
    assert [key.get_secret_value() for key in settings.api_keys] == ["one", "two"]
    assert {"lagotto:*", "search.example"} <= set(settings.mcp_allowed_hosts)
    assert settings.data_dir == Path("/data")


def test_the_prefix_does_not_replace_what_compose_sets(tmp_path, monkeypatch):
    env = "LAGOTTO_DATA_DIR=/home/me/data\nLAGOTTO_REDIS_URL=redis://localhost\nLAGOTTO_WORKERS=3\n"
    replica = services(tmp_path, "--profile", "replicas", env=env)["replica-1"]
    settings = settings_of(replica, monkeypatch)
    assert (settings.data_dir, settings.redis_url) == (Path("/data"), "redis://valkey:6379")
    assert settings.workers == 3


def test_replicas_share_their_stores_and_keep_nothing_of_their_own(tmp_path, monkeypatch):
    started = services(tmp_path, "--profile", "replicas")
    assert started["replica-1"]["environment"] == started["replica-2"]["environment"]
    assert "volumes" not in started["replica-1"]
    settings = settings_of(started["replica-1"], monkeypatch)
    assert (settings.redis_url, settings.database_url) == (
        "redis://valkey:6379",
        f"postgresql://lagotto:{started['postgres']['environment']['POSTGRES_PASSWORD']}@postgres/lagotto",
    )


def test_ports_are_published_on_loopback_only_and_mounted_files_exist(tmp_path):
    started = services(tmp_path, "--profile", "replicas")
    published = {name: port["host_ip"] for name, each in started.items() for port in each.get("ports", [])}
    assert published == {"lagotto": "127.0.0.1", "proxy": "127.0.0.1"}
    mounts = [
        mount for each in started.values() for mount in each.get("volumes", []) if mount["type"] == "bind"
    ]
    assert [(ROOT / Path(mount["source"]).relative_to(tmp_path)).is_file() for mount in mounts] == [
        True,
        True,
    ]


def test_the_example_settings_are_real_and_valid_together(tmp_path, monkeypatch):
    lines = re.findall(r"^# (([A-Z_]+)=.*)", (ROOT / ".env.example").read_text(), re.MULTILINE)
    assert {name.lower() for _, name in lines} <= Settings.model_fields.keys()
    (tmp_path / ".env").write_text("\n".join(line for line, _ in lines))
    monkeypatch.chdir(tmp_path)
    assert load_settings().sources == ["searxng", "builtin", "brave"]


def test_no_example_points_a_container_at_itself(tmp_path):
    """Of two examples of one setting, the later is for Compose."""
    lines = re.findall(r"^# ([A-Z_]+=.*)", (ROOT / ".env.example").read_text(), re.MULTILINE)
    started = services(tmp_path, "--profile", "replicas", env="\n".join(lines))
    for name in ("lagotto", "replica-1"):
        values = " ".join(started[name]["environment"].values())
        assert not re.search(r"localhost|127\.0\.0\.1", values)
        assert "//host.docker.internal:" in values
        assert started[name]["extra_hosts"] == ["host.docker.internal=host-gateway"]


def test_every_lagotto_container_is_confined_by_the_profile(tmp_path):
    started = services(tmp_path, "--profile", "replicas")
    for name in ("lagotto", "replica-1", "replica-2"):
        options = [f"seccomp=./{SECCOMP.relative_to(ROOT).as_posix()}", "no-new-privileges:true"]
        assert (started[name]["security_opt"], started[name]["cap_drop"]) == (options, ["ALL"])


def confined(profile, *command):
    """The ended command, run as in the container, under a seccomp profile."""
    launcher = [sys.executable, ROOT / "tests/support/confined.py", profile]
    return subprocess.run([*launcher, *command], capture_output=True, text=True)


@pytest.fixture(scope="module")
def _user_namespaces():
    need(sys.platform == "linux", "needs Linux")
    need(find_library("seccomp") and shutil.which("setpriv"), "needs libseccomp and setpriv")
    made = subprocess.run(["unshare", "--map-root-user", "--net", "true"], capture_output=True)
    need(made.returncode == 0, "needs a system that allows user namespaces")


@pytest.mark.slow
@pytest.mark.usefixtures("_user_namespaces")
def test_the_profile_lets_chromiums_sandbox_start():
    need_browser()
    ended = confined(SECCOMP, sys.executable, RENDERING_CHECK)
    assert ended.returncode == 0, ended.stderr
    assert "with the sandbox on" in ended.stdout


@pytest.mark.slow
@pytest.mark.usefixtures("_user_namespaces")
def test_the_rendering_check_fails_where_namespaces_are_forbidden(tmp_path):
    need_browser()
    profile = json.loads(SECCOMP.read_text())
    [rule] = [rule for rule in profile["syscalls"] if "clone" in rule["names"]]
    rule["args"][0]["value"] |= CLONE_NEWUSER
    # Docker's own profile refuses with EPERM, on which threads would not fall back from clone3.
    profile["defaultErrnoRet"] = errno.EPERM
    profile["syscalls"].append({"action": "SCMP_ACT_ALLOW", "names": ["clone3"]})
    (tmp_path / "profile.json").write_text(json.dumps(profile))
    ended = confined(tmp_path / "profile.json", sys.executable, RENDERING_CHECK)
    assert ended.returncode == 1 and "sandbox cannot start" in ended.stderr


@pytest.mark.usefixtures("_user_namespaces")
@pytest.mark.parametrize(
    ("namespace", "allowed"),
    [("pid", True), ("net", True), ("mount", False), ("uts", False), ("ipc", False), ("cgroup", False)],
)
def test_the_profile_allows_only_the_namespaces_of_the_sandbox(namespace, allowed):
    ended = confined(SECCOMP, "unshare", "--user", f"--{namespace}", "true")
    assert (ended.returncode == 0) == allowed, ended.stderr


def test_searxng_is_set_up_for_programs():
    settings = yaml.safe_load((ROOT / "docker" / "searxng" / "settings.yml").read_text())
    assert "json" in settings["search"]["formats"]
    assert settings["server"]["limiter"] is False


def test_every_file_that_the_image_copies_exists_and_is_let_in():
    lines = (ROOT / "Dockerfile").read_text().splitlines()
    copied = {
        name
        for line in lines
        if line.startswith("COPY") and "--from" not in line
        for name in line.split()[1:-1]
    }
    let_in = {line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")}
    assert copied == let_in
    assert [name for name in copied if not (ROOT / name).exists()] == []


@contextmanager
def haproxy(folder, first, second):
    program = shutil.which("haproxy") or shutil.which("haproxy", path="/usr/sbin")
    need(program, "needs HAProxy")
    port = free_port()
    addresses = {
        "LISTEN": f"127.0.0.1:{port}",
        "REPLICA_1": first.removeprefix("http://"),
        "REPLICA_2": second.removeprefix("http://"),
    }
    with (folder / "haproxy.log").open("w") as log:
        command = [program, "-db", "-f", ROOT / "docker" / "haproxy" / "haproxy.cfg"]
        process = subprocess.Popen(command, env=addresses, stdout=log, stderr=log)
        try:
            wait_for_port(port, process, folder / "haproxy.log")
            with httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=30) as client:
                yield client
        finally:
            process.kill()
            process.wait()


def test_the_proxy_uses_both_replicas_and_loses_no_request_when_one_dies(tmp_path):
    with ExitStack() as life_of_first, Stub(lambda _: Reply("second")) as second:
        first = life_of_first.enter_context(Stub(lambda _: Reply("first")))
        with haproxy(tmp_path, first.origin, second.origin) as proxy:
            assert {proxy.post("/search").text for _ in range(10)} == {"first", "second"}
            life_of_first.close()
            assert {proxy.post("/mcp?api_key=secret").text for _ in range(10)} == {"second"}
    assert "secret" not in (tmp_path / "haproxy.log").read_text()


def test_the_proxy_never_sends_a_request_twice_nor_logs_its_key(tmp_path):
    def hang_up(request):
        return Reply() if request.path == "/ready" else None

    with (
        Stub(hang_up) as first,
        Stub(hang_up) as second,
        haproxy(tmp_path, first.origin, second.origin) as proxy,
    ):
        assert proxy.post("/research?api_key=secret").status_code == 502
        assert [request.path for request in first.requests + second.requests].count("/research") == 1
    assert "secret" not in (tmp_path / "haproxy.log").read_text()


@pytest.mark.parametrize("name", ["ci.yml", "release.yml", "live-engines.yml"])
def test_workflows_pass_actionlint(name):
    need(shutil.which("actionlint"), "needs actionlint")
    result = subprocess.run(["actionlint", WORKFLOWS / name], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("name", ["ci.yml", "release.yml", "live-engines.yml"])
def test_a_job_installs_the_programs_that_a_runner_lacks_before_it_calls_them(name):
    installers = {"micromamba": "mamba-org/setup-micromamba", "uv": "astral-sh/setup-uv"}
    for job in yaml.safe_load((WORKFLOWS / name).read_text())["jobs"].values():
        actions = set()
        for step in job.get("steps", []):
            actions.add(step.get("uses", "").partition("@")[0])
            script = step.get("run", "").replace("bash .ci/run", (ROOT / ".ci/run").read_text())
            for program in re.findall(r"(?:^|\|\|) *(micromamba|uv) ", script, re.MULTILINE):
                assert installers[program] in actions


def test_the_live_workflow_tries_every_default_engine():
    tried = {case["engine"] for case in LIVE_CASES if "engine" in case}
    assert tried == set(DEFAULT_WEB_ENGINES)


@pytest.mark.parametrize("case", LIVE_CASES[-3:], ids=["web", "news", "images"])
def test_the_live_workflows_command_works_against_stand_ins(tmp_path, case):
    arguments = re.search(r"lagotto (search .*) \$", LIVE_JOB["steps"][-1]["run"])[1]
    titles = ["Solar power at home", "What solar panels cost", "A history of solar power"]
    hits = [
        {
            "url": f"https://{n}x.example/",
            "title": title,
            "text": title,
            "date": "",
            "image": f"//x.example/{n}",
        }
        for n, title in enumerate(titles)
    ]
    with Engines(tmp_path) as engines:
        engines.says |= dict.fromkeys(["yahoo", "bing news", "bing images"], hits)
        settings = environment(
            searxng_url=None, builtin_engines=case.get("engine", ""), data_dir=tmp_path, **engines.settings
        )
        command = [*COMMAND, *shlex.split(f"{arguments} {case.get('options', '')}")]
        response = json.loads(subprocess.check_output(command, env=settings))
    assert len(response[case["expect"]]) == 3
