"""This machine's addresses."""

import ipaddress
import socket

import psutil

# Reserved for documentation (RFC 5737), so it matches only the default route.
_OFF_THIS_NETWORK = ("203.0.113.1", 9)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _default_route_address() -> str:
    """Connecting a UDP socket only looks up the route. Nothing is sent."""
    try:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as unsent:
            unsent.connect(_OFF_THIS_NETWORK)
            return str(unsent.getsockname()[0])
    except OSError:  # a network with no way out
        return ""


def lan_addresses() -> list[str]:
    """Those that others may reach: the default route's first, and self-assigned ones last."""
    found = (each for addresses in psutil.net_if_addrs().values() for each in addresses)
    hosts = (each.address for each in found if each.family == socket.AF_INET)
    default = _default_route_address()
    return sorted(
        (host for host in hosts if not is_loopback(host)),
        key=lambda host: (ipaddress.ip_address(host).is_link_local, host != default),
    )
