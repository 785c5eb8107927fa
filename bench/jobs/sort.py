from mrcluster import Job, reducers

job = Job(input_format="key_value", reducer=reducers.Identity, total_order=True)
