import gzip
import random
import zlib

import pytest

from lagotto.web.inflate import Inflater


@pytest.mark.parametrize("seed", range(40))
def test_the_data_is_the_same_however_the_body_is_packed_and_split(seed):
    chance = random.Random(seed)
    parts = [chance.randbytes(chance.randrange(4000)) * chance.randrange(9) for _ in range(4)]
    data = b"".join(parts)
    members = b"".join(map(gzip.compress, parts)) + bytes(chance.randrange(3))
    body = chance.choice([members, zlib.compress(data), zlib.compress(data, wbits=-15)])
    limit = chance.choice([len(data), chance.randrange(len(data) + 1)])

    inflater, found = Inflater(limit), b""
    while body:
        size = chance.choice([1, 2, 50, 20_000])
        found += inflater.feed(body[:size])
        body = body[size:]

    assert found == data[: limit + 1]
    assert inflater.finished or len(data) > limit
