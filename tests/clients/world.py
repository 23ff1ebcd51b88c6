"""What a client can reach in these tests: a server, its search engine and one small site. Nothing else."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.clients.fence import sitecustomize
from tests.support.needs import need
from tests.support.searxng import Searxng, hit
from tests.support.server import Server, environment
from tests.support.site import Reply, Site, article, prose

QUESTION = "Which dog breed hunts truffles?"
FACT = "The Lagotto Romagnolo is the dog breed that hunts truffles."
TITLES = {"/dogs": "Truffle dogs", "/docs/soil": "Soil", "/docs/seasons": "Seasons"}

_FENCE = Path(sitecustomize.__file__).parent
_JAVASCRIPT = Path(__file__).with_name("js")


class _Orchard(Site):
    """Has a page at every path but /missing, so that an example may name any."""

    def answer(self, request):
        if request.path in self._pages:
            return super().answer(request)
        if request.path.endswith(("/missing", ".txt", ".xml")):
            return Reply("Not here", 404)
        title = TITLES.get(request.path, "The orchard")
        links = " and ".join(f'<a href="{path}">{name}</a>' for path, name in TITLES.items())
        picture = f'<img src="/{len(title)}.jpg" alt="{title} in autumn" width="640" height="480">'
        filler = [prose((title, number)) for number in range(6)]
        fact = [FACT] if request.path == "/dogs" else []
        return Reply(article(title, *filler[:4], *fact, *filler[4:], f"{picture} Read on about {links}."))


class World:
    def __init__(self):
        self._stack = ExitStack()
        self.site = self._stack.enter_context(_Orchard())
        self.engine = self._stack.enter_context(Searxng())
        self.engine.hits = self._hits
        self.pages = [self.site.url(path) for path in TITLES]
        self.dogs = self.pages[0]
        self._escapes = Path(self._stack.enter_context(tempfile.TemporaryDirectory()), "escapes")
        self._escapes.touch()
        self.settings = {
            "searxng_url": self.engine.origin,
            "cache_max_mb": 0,
            "fence_log": self._escapes,
            "pythonpath": _FENCE,
        }
        self.server = self.serve()
        self.url = self.server.url

    def serve(self, **settings):
        return self._stack.enter_context(Server(**self.settings | settings))

    def escapes(self):
        """The outside hosts that were tried since the last call."""
        hosts = self._escapes.read_text().split()
        self._escapes.write_text("")
        return hosts

    @contextmanager
    def fenced(self, home):
        """A client that falls back to its hosted service, or sends telemetry, fails the test."""
        with pytest.MonkeyPatch.context() as patch:
            for name in list(os.environ):
                if name.startswith(("LANGCHAIN_", "LANGSMITH_", "LOGFIRE_", "OTEL_")):
                    patch.delenv(name)
            patch.setenv("FENCE_LOG", os.fspath(self._escapes))
            patch.setenv("HOME", os.fspath(home))  # `tvly` keeps a login there
            patch.setenv("DATA_DIR", os.fspath(home))
            patch.chdir(home)
            yield self
        assert self.escapes() == []

    def environment(self, **more):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        return environment(**self.settings | {"path": path} | more)

    def run(self, *command, script=None, cwd=None, **variables):
        env = self.environment(**variables)
        return subprocess.run(command, input=script or "", cwd=cwd, env=env, capture_output=True, text=True)

    def run_node(self, script):
        installed = shutil.which("node") and (_JAVASCRIPT / "node_modules").is_dir()
        need(installed, "needs Node, and `npm install --prefix tests/clients/js`")
        fence = ("--require", _FENCE / "node.cjs")
        return self.run("node", *fence, "--input-type=module", script=script, cwd=_JAVASCRIPT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _hits(self, params):
        if params["pageno"] != "1" or "nothing" in params["q"]:
            return []
        extra = {"img_src": self.site.url("/dog.jpg")} if params["categories"] == "images" else {}
        # The right page comes last, so it must be ranked up. Its snippet serves if a busy machine is late.
        return [
            hit(self.site.url(path), title, FACT if path == "/dogs" else f"About {title}.", **extra)
            for path, title in reversed(TITLES.items())
        ]


def succeeded(process):
    """The output of a process that must have ended well."""
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout
