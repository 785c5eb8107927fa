"""The cluster's token, as WebHDFS clients carry it.

Most clients send it as it is, in `delegation=`. Hadoop's Java client sends only tokens in Hadoop's
own encoding, so for that client ours travels as the password of one.
"""

import base64
import hmac
import socket
from urllib.parse import urlsplit


def hadoop_token(token: str, web_url: str) -> str:
    """The value of `$HADOOP_TOKEN` that lets Hadoop's Java client in at `web_url`.

    The client picks a token by the address that the host resolves to, or by the host's name if
    `hadoop.security.token.service.use_ip` is off. So there is one for each.
    """
    url = urlsplit(web_url)
    secure, host = url.scheme == "https", url.hostname or ""
    kind = "SWEBHDFS delegation" if secure else "WEBHDFS delegation"
    try:
        hosts = dict.fromkeys([socket.gethostbyname(host), host])
    except OSError:
        hosts = {host: None}
    services = (f"{each}:{url.port or (443 if secure else 80)}" for each in hosts)
    encoded = (_fields("", token, kind, service) for service in services)
    return ",".join(base64.urlsafe_b64encode(each).rstrip(b"=").decode() for each in encoded)


def is_valid(offered: str, token: str) -> bool:
    """Whether `offered` is the cluster's token, plain or in Hadoop's encoding."""
    if hmac.compare_digest(offered.encode(errors="replace"), token.encode()):
        return True
    try:
        decoded = base64.urlsafe_b64decode(offered + "==")
    except ValueError:
        return False
    start = _fields("", token)
    return hmac.compare_digest(decoded[: len(start)], start)


def _fields(*texts: str) -> bytes:
    return b"".join(_length(len(text.encode())) + text.encode() for text in texts)


def _length(number: int) -> bytes:
    """Hadoop's variable-length integer."""
    if number < 128:
        return bytes([number])
    size = (number.bit_length() + 7) // 8
    return bytes([0x90 - size]) + number.to_bytes(size)
