"""What a result means: reference points, equilibria, exploitability and cross-play."""
