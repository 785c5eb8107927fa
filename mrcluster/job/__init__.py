"""A job on its way from its author to a task: settings, code and errors."""
