"""Whether OUTBOUND_PROXY answers and lets us in."""

from urllib.parse import urlsplit

from lagotto.errors import Unavailable
from lagotto.runtime.health import Health

_NOT_A_PROXY = (400, 404, 405, 501)  # what web servers say to CONNECT


async def check_proxy(url: str | None) -> Health:
    """Ask the proxy for a tunnel to itself, which involves no other host. It may refuse, after the login."""
    from python_socks import ProxyError
    from python_socks.async_.asyncio import Proxy

    if not url:
        return Health("proxy", "off", "pages are fetched directly")
    try:
        address = urlsplit(url)
        proxy = Proxy.from_url(url.replace("socks5h://", "socks5://", 1))
        tunnel = await proxy.connect(address.hostname or "", address.port or 0)
        tunnel.close()
    except ProxyError as error:
        if error.error_code == 407 or (error.error_code is None and "authentication" in str(error)):
            raise Unavailable(
                "it refuses the login", fix="check OUTBOUND_PROXY's user and password"
            ) from None
        if error.error_code is None or error.error_code in _NOT_A_PROXY:
            raise Unavailable("what answers there is not a proxy of that kind") from None
    except ValueError:
        fix = "write it as SCHEME://USER:PASSWORD@HOST:PORT"
        raise Unavailable("its address cannot be read", fix=fix) from None
    except OSError:
        raise Unavailable("it cannot be reached") from None
    return Health("proxy", "ok", "answers, and lets us in")
