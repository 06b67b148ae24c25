"""Who may use a viewer: whoever has this run's token, or a tab of an earlier run on the same volume and port.

The token stays in the address and is never a cookie, which a browser would send to every port of this machine.
"""

import hmac
import os
import re
import secrets
from contextlib import suppress

from fastapi.requests import HTTPConnection
from platformdirs import user_state_path

_SECRET_BYTES = 32
_USUAL_PORTS = range(20000, 32000)  # below those that systems hand out


def secret_for(volume: str) -> bytes:
    """The same whenever this user views the path `volume`, if a private file can be kept; otherwise a new one."""
    own = secrets.token_bytes(_SECRET_BYTES)
    with suppress(OSError):
        (folder := user_state_path("plenovol")).mkdir(0o700, parents=True, exist_ok=True)
        with os.fdopen(os.open(folder / "viewer-secret", os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
            if len(kept := file.read()) < _SECRET_BYTES:
                file.write(own)
            own = (kept + own)[:_SECRET_BYTES]
    return hmac.digest(own, os.fsencode(volume), "sha256")


def usual_port(secret: bytes) -> int:
    """The same for each run, so that open tabs find the next."""
    return _USUAL_PORTS[int.from_bytes(hmac.digest(secret, b"port", "sha256")) % len(_USUAL_PORTS)]


class Access:
    """A page that has `key` works out `token` from `run`, which is public and new for each run.

    It never sends the key, so a stranger who takes the port between two runs learns nothing that the next accepts.
    """

    def __init__(self, secret: bytes, port: int) -> None:
        self.key, self.run = hmac.digest(secret, str(port).encode(), "sha256").hex(), secrets.token_hex(24)
        self.token = hmac.digest(self.key.encode(), self.run.encode(), "sha256").hex()

    def allows(self, request: HTTPConnection) -> bool:
        token = request.query_params.get("token", "")
        return secrets.compare_digest(token.encode(), self.token.encode()) and is_own(request)


def is_own(request: HTTPConnection) -> bool:
    """Host stops a site that points its own name at this machine. Any port will do, for the sake of SSH tunnels."""
    host = request.headers.get("host", "")
    is_local = re.fullmatch(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", host) is not None
    return is_local and request.headers.get("origin") in (None, f"http://{host}")
