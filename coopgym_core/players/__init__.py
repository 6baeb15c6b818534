"""The protocols for policies and for reward shaping."""
