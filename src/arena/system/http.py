"""Sets up HTTP clients. The library is imported on first use, because that is slow."""

import re
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from arena.core.errors import SetupError

if TYPE_CHECKING:
    import httpx2

_LOOPBACK = r"localhost|::1|0\.0\.0\.0|127(\.\d+){3}"


def open_client(url: str, seconds: float, *, connect: float, **options: Any) -> "httpx2.Client":
    """Make a client for `url`. It follows no redirect, which could carry a credential off."""
    import httpx2

    timeout = httpx2.Timeout(seconds, connect=connect)
    # No proxy can reach this machine's loopback.
    is_remote = not re.fullmatch(_LOOPBACK, urlsplit(url).hostname or "")
    try:
        return httpx2.Client(
            timeout=timeout, trust_env=is_remote, follow_redirects=False, **options
        )
    except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
        raise SetupError(
            f"The proxy or certificate settings are unusable ({type(error).__name__})",
            "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE",
        ) from None
