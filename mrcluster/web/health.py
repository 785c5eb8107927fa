"""Ask a web process whether it is there. Kept apart from the server, which is slow to import."""

import http.client
import ssl
from contextlib import closing

from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.errors import AuthenticationError, UnreachableError

PATH = "/health"


def ping(address: str, credentials: Credentials, timeout_s: float) -> str:
    """The version of the web process at `address`."""
    who = f"the web server at {address}"
    link = http.client.HTTPConnection(address, timeout=timeout_s)
    if credentials.authority:
        trust = ssl.create_default_context(cadata=credentials.authority.decode())
        link = http.client.HTTPSConnection(address, timeout=timeout_s, context=trust)
    try:
        with closing(link):
            link.request("GET", PATH, headers={"Authorization": f"Bearer {credentials.token}"})
            reply = link.getresponse()
            version = reply.read(100).decode(errors="replace")
    except ssl.SSLCertVerificationError as error:
        raise AuthenticationError(
            f"The certificate of {who} does not fit: {error.verify_message}"
        ) from None
    except (OSError, http.client.HTTPException) as error:
        raise UnreachableError(f"Cannot reach {who} ({error}).") from None
    if reply.status == http.client.UNAUTHORIZED:
        raise AuthenticationError(f"The token was refused by {who}.")
    if reply.status != http.client.OK:
        raise UnreachableError(f"Some other service answers in place of {who}.")
    return version
