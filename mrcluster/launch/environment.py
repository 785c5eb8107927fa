"""The environment variables that lead other tools to a cluster."""

from urllib.parse import urlsplit

from mrcluster.launch.connection import Addresses, stored_credentials
from pyhdfs_lite.credentials import FILE_NAMES
from pyhdfs_lite.settings import Settings
from pyhdfs_lite.webhdfs.tokens import hadoop_token


def variables(settings: Settings) -> dict[str, str]:
    web_url = Addresses.of(settings).web_url
    # Not from the environment: printing these again has to replace a token that went stale there.
    credentials = stored_credentials(settings.credentials_dir)
    scheme = "swebhdfs" if credentials.authority else "webhdfs"
    found = {
        "MRCLUSTER_WEB_URL": web_url,
        "MRCLUSTER_WEBHDFS_URL": f"{scheme}://{urlsplit(web_url).netloc}",
        "MRCLUSTER_TOKEN": credentials.token,
        "HADOOP_TOKEN": hadoop_token(credentials.token, web_url),
    }
    if credentials.authority:
        found["MRCLUSTER_CA_FILE"] = str(settings.credentials_dir / FILE_NAMES["authority"])
    return found
