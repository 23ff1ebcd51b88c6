"""The playground at `/` and the API reference at `/docs`: plain files, which call the API like any client."""

from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.routing import Route

from lagotto.server.playground import markdown

_STATIC = Path(__file__).with_name("static")
# Not `mimetypes`, which on Windows may call a script text/plain. Browsers then refuse to run it.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {path.relative_to(_STATIC).as_posix(): path for path in _STATIC.rglob("*") if path.suffix in _TYPES}

# These pages show strangers' text beside the user's key. Should that text ever get into the markup, it
# still cannot run or load anything; and Trusted Types makes the browser refuse to parse any string as HTML.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "referrer-policy": "same-origin",
    "x-dns-prefetch-control": "off",
    "cache-control": "no-cache",
}


def _file(name: str) -> Response:
    if not (path := _FILES.get(name)):
        raise HTTPException(404)
    return FileResponse(path, headers=_HEADERS, media_type=_TYPES[path.suffix])


async def _playground(request: Request) -> Response:
    return _file("index.html")


async def _reference(request: Request) -> Response:
    # Every address in the pages is relative, so that they work under a proxy's path prefix.
    if request.scope["raw_path"].endswith(b"/"):
        return RedirectResponse("../docs")
    return _file("docs.html")


async def _asset(request: Request) -> Response:
    return _file(request.path_params["name"])


ROUTES = [
    Route("/", _playground),
    Route("/docs", _reference),
    Route("/playground/markdown", markdown.parse, methods=["POST"]),
    Route("/playground/{name:path}", _asset),
]
