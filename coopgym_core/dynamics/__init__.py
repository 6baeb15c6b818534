"""The rules that environments share: the round, value, trust, loyalty and reciprocity."""
