"""Times mrcluster beside its peers. See bench/README.md, and `python -m bench --help`."""
