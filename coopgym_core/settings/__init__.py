"""Keywords, and how the values in force follow from what a user gave."""
