"""The `web` role: one HTTP port for the pages, the metrics and the WebHDFS gateway.

It keeps no state of its own. Each page is rendered from what the other roles answer when asked.
"""
