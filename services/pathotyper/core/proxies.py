"""Reaching an address through the site's proxy."""

from typing import Any
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

import urllib3

from pathotyper.errors import InputRejected


def pool_for(url: str, **options: Any) -> urllib3.PoolManager:
    """Return a pool that goes through `HTTPS_PROXY`, unless `NO_PROXY` names the host.

    Plain HTTP never goes through a proxy, which would see all that is sent.
    """
    proxy, is_https = getproxies().get("https"), url.lower().startswith("https://")
    if not (proxy and is_https) or proxy_bypass(url.split("/")[2]):
        return urllib3.PoolManager(**options)
    try:
        address = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
        login = urllib3.make_headers(proxy_basic_auth=address.auth and unquote(address.auth))
        return urllib3.ProxyManager(address.url, proxy_headers=login, **options)
    except ValueError:  # its message may quote the password
        raise InputRejected("HTTPS_PROXY must be like http://host:port.") from None
