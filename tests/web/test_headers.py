import pytest

from lagotto import headers

NOON, ONE = "Mon, 01 Jan 2024 12:00:00 GMT", "Mon, 01 Jan 2024 13:00:00 GMT"


@pytest.mark.parametrize(
    ("given", "seconds"),
    [
        ({"expires": ONE, "date": NOON}, 3600),
        ({"expires": ONE, "date": NOON, "age": "600"}, 3000),
        ({"expires": NOON, "date": ONE}, 0),
        ({"expires": ONE}, 0),
        ({"expires": ONE, "date": NOON, "cache-control": "max-age=5"}, 5),
        ({"cache-control": 'private="set-cookie", max-age=5'}, None),
    ],
)
def test_a_lifetime_is_reckoned_on_the_sites_own_clock(given, seconds):
    assert headers.lifetime(given) == seconds
