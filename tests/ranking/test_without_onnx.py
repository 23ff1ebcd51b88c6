"""An installation that lacks onnxruntime or onnx, as on an Intel Mac."""

import json
import site
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.searxng import Searxng, hit
from tests.support.server import environment


def command_without(package, folder):
    """The `lagotto` command in a virtual environment that has all our packages but one."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", vars={"base": folder}))
    for entry in Path(site.getsitepackages()[0]).iterdir():
        if entry.name.partition("-")[0] != package:
            (packages / entry.name).symlink_to(entry)
    return [str(folder / "bin" / "python"), "-m", "lagotto.cli"]


def run(command, *arguments, **settings):
    settings = environment(rerank="auto", **settings)
    return subprocess.run([*command, *arguments], env=settings, capture_output=True, text=True, check=False)


def test_a_server_ranks_by_words_downloads_nothing_and_says_why(serve, hub, tmp_path):
    why = "onnxruntime is not installed"
    with Searxng() as searxng:
        searxng.hits = [
            hit(f"{hub.url}/dogs", "Dogs", "Dogs bark."),
            hit(f"{hub.url}/cats", "Cats", "Cats purr."),
        ]
        command = command_without("onnxruntime", tmp_path / "venv")
        server = serve(command=command, rerank="auto", searxng_url=searxng.origin)
        response = server.ask("/search", query="cats purr", search_depth="fast", include_answer=True)
    assert response["results"][0]["title"] == "Cats"
    assert response["answer"] == "Cats purr."
    assert any(f"Ranked by words alone, because {why}" in warning for warning in response["warnings"])
    assert all(why in state for state in server.http.get("/health").json()["models"].values())
    assert hub.downloads == []


@pytest.mark.parametrize("package", ["onnxruntime", "onnx"])
def test_the_models_command_says_why(package, hub, tmp_path, onnx):
    finished = run(command_without(package, tmp_path / "venv"), "models")
    assert finished.returncode == 1
    assert f"{package} is not installed" in " ".join(finished.stderr.split())
    assert hub.downloads == []


def test_doctor_says_why(tmp_path):
    finished = run(command_without("onnxruntime", tmp_path / "venv"), "doctor", "--json", data_dir=tmp_path)
    (finding,) = (each for each in json.loads(finished.stdout)["checks"] if each["name"] == "models")
    assert finding["state"] == "warning"
    assert "onnxruntime is not installed" in finding["detail"]
