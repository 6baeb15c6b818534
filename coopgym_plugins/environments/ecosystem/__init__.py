"""Many firms in a market."""
