"""Lagotto as users install it: from a wheel, from git and through uvx, outside the checkout.

These tests download the dependencies, so they run only where CI is set.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import distributions
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from lagotto import __version__
from tests.support.needs import need
from tests.support.server import Server, environment
from tests.support.site import PYTHON_DOCS, Site

pytestmark = pytest.mark.timeout(600)

ROOT = Path(__file__).parents[1]
_COPYLEFT = re.compile(r"(?<!L)GPL|(?<!Lesser )(?<!Library )General Public License")


def run(*command, **options):
    ended = subprocess.run(command, capture_output=True, text=True, **options)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def install(requirement, folder, *options):
    """A new environment's `lagotto` command."""
    run("uv", "venv", "--python", sys.executable, folder)
    run("uv", "pip", "install", "--python", folder, *options, requirement)
    return folder / "bin/lagotto"


@pytest.fixture(scope="module", autouse=True)
def _prerequisites():
    need(os.environ.get("CI"), "installs from the package index: set CI=1 to allow it")
    need(shutil.which("uv") and shutil.which("git"), "needs uv and git")
    need(PYTHON_DOCS.is_dir(), "needs Debian's python3.11-doc")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What a clone would hold if the working tree were committed now. Ignored files are not in it."""
    folder = tmp_path_factory.mktemp("repository")
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "--git-dir", folder / ".git")
    run("git", "init", folder)
    run(*git, "--work-tree", ROOT, "add", "--all")
    run(*git, "--work-tree", ROOT, "commit", "--no-gpg-sign", "--no-verify", "--message", "Everything")
    run(*git, "--work-tree", folder, "checkout-index", "--all")
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run("uv", "build", "--out-dir", folder, repository)  # by way of the sdist, so that is tested too
    [wheel] = folder.glob("*.whl")
    return wheel


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("installed") / "venv", "--only-binary", ":all:")


@pytest.fixture(scope="module")
def from_git(repository, tmp_path_factory):
    return install(f"git+{repository.as_uri()}", tmp_path_factory.mktemp("installed") / "venv")


@pytest.fixture(scope="module")
def docs():
    with Site(folder=PYTHON_DOCS) as site:
        yield site


def test_the_wheel_holds_every_file_of_the_package(wheel):
    package = ROOT / "src/lagotto"
    files = {
        file.relative_to(package.parent).as_posix()
        for file in package.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    assert {name for name in names if ".dist-info/" not in name} == files
    assert f"lagotto-{__version__}.dist-info/licenses/LICENSE" in names
    for needed in (
        r"reading/html/model\.npz$",
        r"playground/.*\.html$",
        r"migrations/versions/.+\.py$",
        r"py\.typed$",
    ):
        assert any(re.search(needed, name) for name in names), needed


@pytest.mark.parametrize("installation", ["from_wheel", "from_git"])
def test_an_installed_server_crawls_a_real_site(installation, docs, request):
    with Server(command=[request.getfixturevalue(installation)]) as server:
        response = server.ask("/crawl", url=docs.url("/tutorial/"), limit=15, allow_external=False)
        pages = {page["url"]: page["raw_content"] for page in response["results"]}
        assert len(pages) == 15 and all("/tutorial/" in url for url in pages)
        assert "def fib(n):" in pages[docs.url("/tutorial/controlflow.html")]
        assert server.http.get("/usage").json()["key"]["crawl_usage"] > 0
        for path in ("/", "/docs", "/openapi.json"):
            assert server.http.get(path).status_code == 200, path
        assert "Traceback" not in server.log


def test_the_installed_command_makes_its_database(from_wheel, tmp_path):
    env = environment(data_dir=tmp_path)
    run(from_wheel, "keys", "add", "reader", env=env)
    assert "reader" in run(from_wheel, "keys", "list", env=env)


def test_a_plain_script_uses_the_installed_package(from_wheel, docs, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import json, sys, lagotto\n"
        "print(json.dumps([lagotto.__file__, lagotto.Lagotto().extract(sys.argv[1])['results']]))"
    )
    python, url = from_wheel.with_name("python"), docs.url("/library/json.html")
    imported, [page] = json.loads(run(python, script, url, env=environment(data_dir=tmp_path)))
    assert Path(imported).is_relative_to(from_wheel.parents[1])
    assert "json.dumps" in page["raw_content"]


@pytest.mark.anyio
async def test_uvx_runs_the_mcp_server_from_the_wheel(wheel, docs, tmp_path):
    arguments = ["--python", sys.executable, "--from", str(wheel), "lagotto"]
    assert __version__ in run("uvx", *arguments, "--version")
    command = StdioServerParameters(
        command="uvx", args=[*arguments, "mcp"], env=environment(data_dir=tmp_path)
    )
    async with Client(command) as client:
        result = await client.call_tool("lagotto_extract", {"urls": [docs.url("/library/json.html")]})
    assert not result.is_error and "json.dumps" in result.content[0].text


@pytest.mark.parametrize(
    ("platform", "python"),
    [
        ("x86_64-manylinux_2_28", "3.11"),
        ("aarch64-manylinux_2_36", "3.11"),  # the image's second architecture
        ("x86_64-manylinux_2_36", "3.14"),
        ("aarch64-apple-darwin", "3.13"),
        ("x86_64-pc-windows-msvc", "3.13"),
    ],
)
def test_every_dependency_has_a_wheel(wheel, platform, python):
    target = ("--python-platform", platform, "--python-version", python)
    env = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}
    pins = run("uv", "pip", "compile", "-", "--only-binary", ":all:", *target, input=str(wheel), env=env)
    assert "onnxruntime==" in pins


def licence_of(metadata):
    classifiers = [line for line in metadata.get_all("Classifier", []) if line.startswith("License ::")]
    # Some packages paste whole texts into `License`, and several permissive licences mention the GPL.
    named = metadata.get("License", "").strip().partition("\n")[0]
    return metadata.get("License-Expression") or " OR ".join(classifiers) or named


def is_copyleft(licence):
    """Whether every choice that a licence expression leaves is the GPL or the AGPL."""
    choices = [licence] if " AND " in licence else licence.split(" OR ")
    return all(map(_COPYLEFT.search, choices))


def test_the_default_install_holds_nothing_under_the_gpl_or_agpl(from_wheel):
    folders = [str(folder) for folder in from_wheel.parents[1].glob("lib/*/site-packages")]
    licences = {package.name: licence_of(package.metadata) for package in distributions(path=folders)}
    assert licences["lagotto"] == "MIT" and len(licences) > 20
    assert {name: licence for name, licence in licences.items() if not licence or is_copyleft(licence)} == {}


def test_the_licence_check_tells_licences_apart():
    assert all(map(is_copyleft, ["AGPL-3.0-only", "MIT AND GPL-2.0", "GNU General Public License v3"]))
    assert not any(
        map(is_copyleft, ["LGPL-3.0-only", "MPL-1.1 OR GPL-2.0", "GNU Lesser General Public License"])
    )
