"""An environment, the protocol for a batch of its games, and the noise that any game can have."""
