"""The worker: it runs tasks in warm processes and serves their map output."""
