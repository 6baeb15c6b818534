"""Batched local search over whole episodes. It finds the optimum and the best replies, always as lower bounds."""
