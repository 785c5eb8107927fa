"""Hadoop Streaming and mrjob jobs, as adapters onto the job API.

Both pass lines of bytes from stage to stage. Here those are Arrow arrays, a line to a row.
"""
