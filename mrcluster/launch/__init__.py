"""Ways to start the engine: embedded, as a local cluster, or one role at a time."""
