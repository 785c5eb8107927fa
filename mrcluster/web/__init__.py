"""The `web` role: one HTTP port for the WebHDFS gateway."""
