"""The pages and pictures that come from the registry. docs/generate.py writes and checks them."""
