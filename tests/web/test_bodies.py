"""A body reaches its reader whole, or the caller hears that it did not."""

import gzip

from tests.support.site import prose

PARTS = [f"Part {number}. {prose(number)}\n" for number in range(3)]


def extract(server, url, **fields):
    return server.ask("/extract", urls=url, **fields)


def test_a_gzip_file_of_several_members_is_read_to_its_end(server, site):
    body = b"".join(gzip.compress(part.encode()) for part in PARTS)
    whole = extract(server, site.add("/log.txt.gz", body + bytes(512), content_type="application/gzip"))
    assert whole["results"][0]["raw_content"].strip() == "".join(PARTS).strip()
    assert "warnings" not in whole
    cut = extract(server, site.add("/cut.txt.gz", body[:-40], content_type="application/gzip"))
    assert PARTS[1] in cut["results"][0]["raw_content"]
    assert "incomplete" in cut["warnings"][0]
