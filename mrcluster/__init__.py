"""A MapReduce engine."""
