"""Checks that Lagotto renders a page that needs JavaScript, with Chromium's sandbox on. It needs no network.

docker compose exec -T lagotto python - < docker/check_rendering.py
"""

import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from lagotto import Lagotto

# Only a browser that runs the script can make the sum.
PAGE = b"""<!doctype html><title>Check</title><div id="root"></div>
<script>root.textContent = `Six times seven is ${6 * 7}. `.repeat(20)</script>"""


class PageHandler(BaseHTTPRequestHandler):
    """A handler that answers every request with the page."""

    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(PAGE)))
        self.end_headers()
        self.wfile.write(PAGE)


site = ThreadingHTTPServer(("127.0.0.1", 0), PageHandler)
threading.Thread(target=site.serve_forever, daemon=True).start()
with (
    tempfile.TemporaryDirectory() as data_dir,
    Lagotto(
        data_dir=data_dir, allowed_networks=["127.0.0.1"], render="auto", render_without_sandbox=False
    ) as client,
):
    response = client.extract(f"http://127.0.0.1:{site.server_port}/", timeout=60)
if not any("is 42" in page["raw_content"] for page in response["results"]):
    raise SystemExit(f"The page was not rendered: {response}")
print("The page was rendered, with the sandbox on.")
