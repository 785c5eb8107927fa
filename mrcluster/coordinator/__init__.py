"""The coordinator: it schedules tasks, keeps the journal of jobs and commits their output."""
