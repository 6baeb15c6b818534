"""The loops over a batch. `compiler` turns them into machine code, with an environment's rules."""

from coopgym_core.rng import scramble
from coopgym_core.state import Array

BLOCK_BYTES = 16_384  # Rules sweep a block of games that stays in the L1 cache.


def apply_rules(games: Array) -> None:
    """The compiler binds this name to the rules, applied in turn to each game."""
    raise NotImplementedError


def step_games(
    games: Array, rows: Array, actions: Array, low: Array, high: Array,
    positions: Array, affine: Array, reported: Array, observations: Array, rewards: Array, numbers: Array,
    first: int, last: int,
) -> None:  # fmt: skip
    n_agents = len(games[0].rewards)
    block = max(1, BLOCK_BYTES // games.itemsize)
    for start in range(first, last, block):
        stop = min(start + block, last)
        for axis in range(actions.shape[2]):
            for i in range(n_agents):
                investments, chosen = rows[start:stop, (1 + axis) * n_agents + i], actions[start:stop, i, axis]
                lowest, highest = low[i, axis], high[i, axis]
                for g in range(stop - start):
                    investments[g] = min(max(chosen[g], lowest), highest)
        apply_rules(games[start:stop])
        read_block(rows, start, stop, positions, affine, reported, observations, rewards, numbers)


def reset_games(games: Array, rows: Array, chosen: Array, initial: Array, seeds: Array) -> None:
    for g in chosen:
        row, source = rows[g], initial[g if len(initial) > 1 else 0]
        for k in range(len(row)):
            row[k] = source[k]
        games[g].random_state = scramble(seeds[g])
        apply_rules(games[g : g + 1])


def read_games(
    rows: Array, chosen: Array,
    positions: Array, affine: Array, reported: Array, observations: Array, rewards: Array, numbers: Array,
) -> None:  # fmt: skip
    start, block = 0, max(1, BLOCK_BYTES // rows.strides[0])
    for k in range(1, len(chosen) + 1):  # Neighbouring games are read as one block.
        if k == len(chosen) or chosen[k] != chosen[k - 1] + 1 or k - start == block:
            first, stop = chosen[start], chosen[k - 1] + 1
            read_block(rows, first, stop, positions, affine, reported, observations, rewards, numbers)
            start = k


def read_block(
    rows: Array, start: int, stop: int,
    positions: Array, affine: Array, reported: Array, observations: Array, rewards: Array, numbers: Array,
) -> None:  # fmt: skip
    block, seen, paid = rows[start:stop], observations[start:stop], rewards[start:stop]
    if affine.size:
        for g in range(len(block)):
            for k in range(len(positions)):
                seen[g, k] = block[g, positions[k]] * affine[0, k] + affine[1, k]
    else:
        for g in range(len(block)):
            for k in range(len(positions)):
                seen[g, k] = block[g, positions[k]]
    for i in range(paid.shape[1]):
        for g in range(len(block)):
            paid[g, i] = block[g, i]
    for k in range(len(reported)):
        row, position = numbers[k, start:stop], reported[k]
        for g in range(len(block)):
            row[g] = block[g, position]
