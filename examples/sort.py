"""Sort `key<TAB>value` lines by key, across all the part files."""

from mrcluster import Job, reducers

job = Job(input_format="key_value", reducer=reducers.Identity, total_order=True)

if __name__ == "__main__":
    job.main()
