"""Keys and values in bulk: columns, the order of keys, groups, and their bytes on disk."""
