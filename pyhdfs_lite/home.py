"""Where settings, credentials and a local cluster's data are kept. It is quick to import."""

import os
from pathlib import Path

SETTINGS_FILE = "settings.yaml"


def default_home() -> Path:
    if named := os.environ.get("MRCLUSTER_HOME"):
        return Path(named).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("mrcluster")
