"""A replicated block store."""
