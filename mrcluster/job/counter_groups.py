"""The groups of the engine's own counters, under Hadoop's names."""

JOB_COUNTERS = "org.apache.hadoop.mapreduce.JobCounter"
TASK_COUNTERS = "org.apache.hadoop.mapreduce.TaskCounter"
INPUT_COUNTERS = "org.apache.hadoop.mapreduce.lib.input.FileInputFormatCounter"
OUTPUT_COUNTERS = "org.apache.hadoop.mapreduce.lib.output.FileOutputFormatCounter"
