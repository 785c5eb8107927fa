"""How each system is started and given its work: ours, and one module for each peer."""
