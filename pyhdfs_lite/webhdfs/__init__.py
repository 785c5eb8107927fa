"""A WebHDFS gateway. `gateway.application` serves it, and `tokens` says how clients get in."""
