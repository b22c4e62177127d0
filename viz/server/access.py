"""Who is asking: the owner at this machine, or a visitor."""

import ipaddress
from collections.abc import Mapping
from urllib.parse import urlsplit

from viz.server.catalog import CATALOG


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def is_owner(headers: Mapping[str, str]) -> bool:
    """Only the owner may download models or open folders.

    A request that came through a proxy, or under another host name, is a visitor's even
    when the server listens on loopback alone.
    """
    if CATALOG.settings.classroom or "x-forwarded-for" in headers or "forwarded" in headers:
        return False
    try:
        return is_loopback(urlsplit(f"//{headers.get('host', '')}").hostname or "")
    except ValueError:
        return False
