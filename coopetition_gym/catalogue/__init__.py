"""Finding and describing environments."""
