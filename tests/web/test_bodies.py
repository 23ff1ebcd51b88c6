"""A body reaches its reader whole, or the caller hears that it did not."""

import gzip
import random
import socket
import struct
import threading
import time
import zlib
from contextlib import contextmanager, suppress

import pytest

from tests.support.site import Reply, prose

PARTS = [f"Part {number}. {prose(number)}\n" for number in range(3)]
TEXT = "".join(PARTS)
MEMBERS = b"".join(gzip.compress(part.encode()) for part in PARTS)


def extract(server, url, **fields):
    return server.ask("/extract", urls=url, **fields)


def add_text(site, body, **headers):
    return site.add("/", body, content_type="text/plain", headers=headers)


@contextmanager
def resetting_site(response, pause):
    """The URL of a site that sends `response` as it is, and ends the connection with a TCP reset."""

    def serve():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection:
                    connection.recv(65536)
                    connection.sendall(response)
                    time.sleep(pause)
                    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/{random.random()}"
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize("pause", [0, 0.1], ids=["with the data", "after the data"])
def test_a_body_with_no_length_that_ends_in_a_reset_is_a_failure(server, pause):
    with resetting_site(f"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n{TEXT}".encode(), pause) as url:
        response = extract(server, [f"{url}/{number}" for number in range(5)])
    assert response["results"] == []
    assert all("broke off" in failure["error"] for failure in response["failed_results"])


@pytest.mark.parametrize(("text", "pause"), [(TEXT, 0), (TEXT * 500, 0.3)], ids=["short", "long"])
def test_a_reset_after_a_whole_body_loses_nothing(server, text, pause):
    head = f"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: {len(text)}\r\n\r\n"
    with resetting_site((head + text).encode(), pause) as url:
        assert extract(server, url)["results"][0]["raw_content"].strip() == text.strip()


def test_a_body_with_no_length_that_ends_in_a_close_is_whole(server, site):
    response = extract(server, site.add("/", Reply([TEXT.encode()], content_type="text/plain")))
    assert response["results"][0]["raw_content"].strip() == TEXT.strip()
    assert "warnings" not in response


def test_a_gzip_file_of_several_members_is_read_to_its_end(server, site):
    whole = extract(server, site.add("/log.txt.gz", MEMBERS + bytes(512), content_type="application/gzip"))
    assert whole["results"][0]["raw_content"].strip() == TEXT.strip()
    assert "warnings" not in whole
    cut = extract(server, site.add("/cut.txt.gz", MEMBERS[:-40], content_type="application/gzip"))
    assert PARTS[1] in cut["results"][0]["raw_content"]
    assert "incomplete" in cut["warnings"][0]


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        ("gzip", MEMBERS),
        ("X-Gzip", MEMBERS),
        ("gzip", gzip.compress(TEXT.encode()) + b"\r\n"),
        ("deflate", zlib.compress(TEXT.encode())),
        ("deflate", zlib.compress(TEXT.encode(), wbits=-15)),
        ("deflate", MEMBERS),
    ],
    ids=["members", "old name", "trailing bytes", "zlib", "raw deflate", "mislabelled gzip"],
)
def test_every_form_of_a_content_coding_is_decoded(server, site, coding, body):
    response = extract(server, add_text(site, body, **{"Content-Encoding": coding}))
    assert response["results"][0]["raw_content"].strip() == TEXT.strip()
    assert "warnings" not in response


@pytest.mark.parametrize(
    ("coding", "body"),
    [("gzip", MEMBERS[:-40]), ("deflate", zlib.compress(TEXT.encode(), wbits=-15)[:-40])],
    ids=["gzip", "raw deflate"],
)
def test_a_coded_body_that_stops_short_is_a_failure(server, site, coding, body):
    response = extract(server, add_text(site, body, **{"Content-Encoding": coding}))
    assert "broke off" in response["failed_results"][0]["error"]
