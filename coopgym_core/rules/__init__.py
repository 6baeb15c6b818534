"""Rules, the phases of a round, and the protocol for the backends that play them."""
