"""One module for each workload. Its docstring describes it, and `run(bench)` runs it."""
