"""The 20 environments, in a folder for each category, and the parts that they share."""
