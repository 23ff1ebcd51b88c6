"""Lagotto as users install it: from a wheel, from git and through uvx, outside the checkout.

These tests download the dependencies, so they run only where CI is set.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import distributions
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from packaging.specifiers import SpecifierSet

from lagotto import __version__
from tests.clients.examples import examples_in
from tests.support.needs import need
from tests.support.server import Server, environment
from tests.support.site import PYTHON_DOCS, Site

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# Up to one that no dependency supports, so that a range with no upper bound fails.
ALLOWED_PYTHONS = list(SpecifierSet(PROJECT["requires-python"]).filter(f"3.{n}" for n in range(8, 17)))
# The oldest systems that the README names. Macs are macOS 14.
PLATFORMS = [
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_34",
    "x86_64-pc-windows-msvc",
    "aarch64-apple-darwin",
]
INTEL_MAC = "x86_64-apple-darwin"
GIT = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com")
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
    git = (*GIT, "--git-dir", folder / ".git")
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


@pytest.fixture(scope="module")
def too_new_python():
    """An environment whose first Python is one that Lagotto does not allow, as on a new laptop.

    The newest allowed one comes later on the path, and stands in for the one that uv would download.
    """
    allowed = ALLOWED_PYTHONS[-1]
    too_new = f"3.{int(allowed.removeprefix('3.')) + 1}"
    programs = [shutil.which(f"python{version}") for version in (too_new, allowed)]
    need(all(programs), f"needs python{too_new} and python{allowed}")
    folders = [str(Path(program).parent) for program in programs]
    return {
        "PATH": os.pathsep.join([*folders, os.environ["PATH"]]),
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_NO_SYNC": "false",
        "VIRTUAL_ENV": "",
        "COVERAGE_PROCESS_CONFIG": "",
    }


def test_the_readmes_commands_work_where_python_is_too_new(too_new_python, repository, docs, tmp_path):
    run("git", "clone", repository, tmp_path / "clone")
    uv_run = ["uv", "run", "--directory", tmp_path / "clone"]
    env = os.environ | too_new_python | {"CI": "", "PYTEST_ADDOPTS": ""}
    assert "tests collected" in run(*uv_run, "pytest", "--collect-only", "--quiet", env=env)
    with Server(command=[*uv_run, "lagotto"], **too_new_python) as server:
        [page] = server.ask("/extract", urls=[docs.url("/library/json.html")])["results"]
        assert "json.dumps" in page["raw_content"]
        assert "Warning" not in server.log


def uvx_recipes():
    """The arguments of each MCP entry in the docs that starts uvx."""
    examples = examples_in((ROOT / "docs/integrations.md").read_text(encoding="utf-8"))
    entries = [json.loads(example.code) for example in examples if example.kind == "mcp"]
    recipes = {tuple(entry["args"]) for entry in entries if entry.get("command") == "uvx"}
    assert recipes
    return sorted(recipes)


@pytest.mark.anyio
@pytest.mark.parametrize("recipe", uvx_recipes(), ids=" ".join)
@pytest.mark.parametrize("source", ["clone", "git"])
async def test_the_uvx_recipes_work_where_python_is_too_new(
    recipe, source, too_new_python, repository, docs, tmp_path
):
    # uv 0.8 reads no `requires-python` for uvx, so a recipe must name its Python.
    assert recipe[:2] == ("--python", ALLOWED_PYTHONS[-1])
    location = {"clone": str(repository), "git": f"git+{repository.as_uri()}"}[source]
    arguments = [word.replace("/path/to/lagotto", location) for word in recipe]
    env = environment(data_dir=tmp_path, **too_new_python)
    assert __version__ in run("uvx", *arguments[:-1], "--version", env=env)
    async with Client(StdioServerParameters(command="uvx", args=arguments, env=env)) as client:
        result = await client.call_tool("lagotto_extract", {"urls": [docs.url("/library/json.html")]})
    assert not result.is_error and "json.dumps" in result.content[0].text


def test_uvx_runs_a_clones_new_commit(repository, tmp_path):
    run("git", "clone", repository, tmp_path)
    version = ["uvx", "--python", sys.executable, "--from", tmp_path, "lagotto", "--version"]
    assert __version__ in run(*version)
    module = tmp_path / "src/lagotto/__init__.py"
    module.write_text(module.read_text().replace(__version__, "99.0.0"))
    run(*GIT, "commit", "--all", "--no-gpg-sign", "--no-verify", "--message", "Newer", cwd=tmp_path)
    assert "99.0.0" in run(*version)


def compile_for(platform, python, requirements, *options):
    """The ended `uv pip compile` of `requirements` for another machine."""
    target = ["--python", sys.executable, "--python-platform", platform, "--python-version", python]
    return subprocess.run(
        ["uv", "pip", "compile", "-", "--no-header", "--no-annotate", *target, *options],
        input=requirements,
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0", "UV_PYTHON_DOWNLOADS": "never"},
        capture_output=True,
        text=True,
    )


def versions_chosen(platform, python, requirements):
    """What uv would install. `--only-binary` would step back to older versions, which no user gets."""
    ended = compile_for(platform, python, requirements)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout.split()


def lacking_a_wheel(platform, python, pins):
    def have_wheels(pins):
        ended = compile_for(platform, python, "\n".join(pins), "--only-binary", ":all:", "--no-deps")
        return ended.returncode == 0

    if have_wheels(pins):
        return []
    return [pin for pin in pins if not have_wheels([pin])]


@pytest.fixture(scope="module", params=["uvx", "uv run"])
def requirements(request, repository, tmp_path_factory):
    """uvx resolves the default install for one machine. `uv run` locks the test tools too, for all."""
    if request.param == "uvx":
        return "\n".join(PROJECT["dependencies"])
    clone = tmp_path_factory.mktemp("clone")
    run("git", "clone", repository, clone)
    return run("uv", "export", "--python", sys.executable, "--no-emit-project", "--no-hashes", cwd=clone)


@pytest.mark.parametrize("python", ALLOWED_PYTHONS)
@pytest.mark.parametrize("platform", PLATFORMS)
def test_nothing_has_to_be_compiled(requirements, platform, python):
    pins = versions_chosen(platform, python, requirements)
    assert any(pin.startswith("onnxruntime==") for pin in pins)
    assert lacking_a_wheel(platform, python, pins) == []


def test_an_intel_mac_lacks_no_wheel_but_the_one_that_the_readme_names(requirements):
    python = ALLOWED_PYTHONS[-1]
    pins = versions_chosen(INTEL_MAC, python, requirements)
    assert not any(pin.startswith("onnx") for pin in pins)
    assert [pin.partition("==")[0] for pin in lacking_a_wheel(INTEL_MAC, python, pins)] == ["turbohtml"]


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
