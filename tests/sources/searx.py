"""Debian's searx, a real metasearch server, over engines on loopback."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import yaml

from tests.sources.stub import Stub, free_port
from tests.support.loopback import Reply
from tests.support.needs import need
from tests.support.server import wait_for

EXAMPLE_SETTINGS = Path("/usr/share/doc/searx/examples/settings.yml")
ENGINES = {"alpha": "general", "beta": "general", "gazette": "news", "gallery": "images", "album": "images"}


class Upstreams(Stub):
    """searx's engines. Set `says[name]` to a list of `{url, title, text}` or a Reply."""

    def __init__(self):
        super().__init__(self._answer)
        self.says = {}
        self.searx_url = None

    def _answer(self, request):
        said = self.says.get(request.path.strip("/"), [])
        return said if isinstance(said, Reply) else Reply({"results": said})


@contextmanager
def running_searx(folder):
    need(shutil.which("searx-run") and EXAMPLE_SETTINGS.exists(), "needs Debian's searx package")
    with Upstreams() as upstreams, (folder / "searx.log").open("w") as log:
        port = free_port()
        (folder / "settings.yml").write_text(yaml.safe_dump(_settings(port, upstreams.origin)))
        environment = {"PATH": os.defpath, "SEARX_SETTINGS_PATH": str(folder / "settings.yml")}
        process = subprocess.Popen([shutil.which("searx-run")], env=environment, stdout=log, stderr=log)
        try:
            wait_for_port(port, process, folder / "searx.log")
            upstreams.searx_url = f"http://127.0.0.1:{port}"
            yield upstreams
        finally:
            process.kill()
            process.wait()


def wait_for_port(port, process, log):
    def listening():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(listening, 60)


def _settings(port, upstreams_url):
    settings = yaml.safe_load(EXAMPLE_SETTINGS.read_text())
    settings["server"] |= {"port": port, "secret_key": "only for tests"}
    settings["search"] |= {"ban_time_on_fail": 0, "max_ban_time_on_fail": 0}
    settings["outgoing"]["request_timeout"] = 10.0
    settings["engines"] = [
        {
            "name": name,
            "shortcut": name[:3],
            "categories": category,
            "engine": str(Path(__file__).with_name("searx_engine")),
            "enable_http": True,
            "search_url": f"{upstreams_url}/{name}",
        }
        for name, category in ENGINES.items()
    ]
    return settings
