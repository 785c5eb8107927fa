"""Ask a web process whether it is there, or for a way in. The server is slow to import."""

import http.client
import ssl
from contextlib import closing
from urllib.parse import urlencode, urlsplit

from pyhdfs_lite.credentials import Credentials
from pyhdfs_lite.errors import AuthenticationError, UnreachableError

HEALTH, TICKETS, SIGN_IN = "/health", "/tickets", "/signin"


def ping(address: str, credentials: Credentials, timeout_s: float) -> str:
    """The version of the web process at `address`."""
    return _call("GET", HEALTH, address, credentials, timeout_s)


def sign_in_link(web_url: str, credentials: Credentials, page: str) -> str:
    """A link that signs one browser in, once, and leads to `page`. The token is not in it."""
    ticket = _call("POST", TICKETS, urlsplit(web_url).netloc, credentials, timeout_s=10)
    return f"{web_url}{SIGN_IN}?{urlencode({'ticket': ticket, 'next': page}, safe='/')}"


def _call(method: str, path: str, address: str, credentials: Credentials, timeout_s: float) -> str:
    who = f"the web server at {address}"
    link = http.client.HTTPConnection(address, timeout=timeout_s)
    if credentials.authority:
        trust = ssl.create_default_context(cadata=credentials.authority.decode())
        link = http.client.HTTPSConnection(address, timeout=timeout_s, context=trust)
    try:
        with closing(link):
            link.request(method, path, headers={"Authorization": f"Bearer {credentials.token}"})
            reply = link.getresponse()
            answer = reply.read(100).decode(errors="replace")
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
    return answer
