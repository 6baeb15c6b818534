"""The loops over a batch. `compiler` turns them into machine code, which checks neither types nor bounds.

A batch is stored in blocks, as [blocks, entries, width]. Each column of a block, or lane, is one game's record, so
the same entry of neighbouring games is contiguous, and one vector instruction serves several games.

Indices are made unsigned in the inner loops, as Numba would otherwise test each for counting from the end.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from coopgym_core.noise import disturb, standard_normal
from coopgym_core.rng import scramble
from coopgym_core.state import Array, Game

STEP, RESET, READ = range(3)
TILE = 8

# The compiler binds these names, and `apply_rules`, for each environment.
RECORD: Any = None
N_AGENTS = N_AXES = 0


class Batch(NamedTuple):
    """The games, and what stays the same from call to call."""

    blocks: Array
    initial: Array
    """The records at reset, as rows: one for each game, or one for all."""
    bounds: Array
    """The lowest and the highest actions, as [2, agents, axes]."""


class Outputs(NamedTuple):
    """A view's tables, and the arrays of a frame that they fill."""

    positions: Array
    affine: Array
    """The scale and the shift of each observed entry, as [2, entries]. It is empty if nothing is normalised."""
    reported: Array
    observations: Array
    rewards: Array
    numbers: Array


def apply_rules(blocks: Array, index: int, start: int, stop: int, resetting: bool) -> None:
    """Apply each rule in turn to the lanes from `start` to `stop` of one block."""
    raise NotImplementedError


def run_games(task: int, batch: Batch, outputs: Outputs, mask: Array, inputs: Array, first: int, last: int) -> None:
    """Step, reset or only read the masked games from `first` to `last`, a block at a time while it is in the cache.

    `inputs` has the actions of a step, flattened, or the bits of a reset's seeds. One kernel does all three tasks, so
    that a rule is compiled only once.
    """
    blocks, initial, bounds = batch
    positions, affine, reported, observations, rewards, numbers = outputs
    _, entries, width = blocks.shape
    game = first
    while game < last:
        if not mask[game]:
            game += 1
            continue
        index, start = divmod(game, width)
        base = game - start
        while game < last and game < base + width and mask[game]:
            game += 1
        block, stop = blocks[index], game - base
        lanes, offset = range(uint64(start), uint64(stop)), uint64(base)

        if task == STEP:
            for k in range(N_AGENTS * N_AXES):
                agent, axis = k // N_AXES, k % N_AXES
                low, high = bounds[0, agent, axis], bounds[1, agent, axis]
                for lane in lanes:
                    action = inputs[(offset + lane) * uint64(N_AGENTS * N_AXES) + uint64(k)]
                    block[(1 + axis) * N_AGENTS + agent, lane] = (
                        low if action < low else high if action > high else action
                    )
        elif task == RESET:
            for lane in lanes:
                source = offset + lane if len(initial) > 1 else uint64(0)
                for k in range(entries):
                    block[k, lane] = initial[source, k]
                seed = np.float64(inputs[offset + lane]).view(np.uint64)
                game_at(blocks, index, lane, RECORD).random_state = scramble(seed)
        if task != READ:
            apply_rules(blocks, index, start, stop, task == RESET)

        transpose(block, positions, affine, observations[base:], start, stop)
        for k in range(N_AGENTS):
            for lane in lanes:
                rewards[offset + lane, k] = block[k, lane]
        for k in range(len(reported)):
            position = reported[k]
            for lane in lanes:
                numbers[k, offset + lane] = block[position, lane]


def copy_records(blocks: Array, rows: Array, counting: Array, no_affine: Array, to_blocks: bool) -> None:
    """Copy between the blocks and a matrix with a row for each game. `counting` is 0, 1, 2 and so on."""
    _, entries, width = blocks.shape
    for index in range(len(blocks)):
        block, games = blocks[index], rows[index * width : (index + 1) * width]
        source, target = (games, block) if to_blocks else (block, games)
        n_rows, n_columns = (len(games), entries) if to_blocks else (entries, len(games))
        transpose(source, counting[:n_rows], no_affine, target, 0, n_columns)


def disturb_actions(
    actions: Array, keys: Array, deviations: Array, codes: Array, bounds: Array, draws: Array, played: Array
) -> None:
    """Write the actions with noise to `played`. `draws` is room for a number for each game."""
    for agent in range(actions.shape[1]):
        for axis in range(actions.shape[2]):
            code, low, high = codes[agent, axis], bounds[0, agent, axis], bounds[1, agent, axis]
            for game in range(len(keys)):  # The draws have a loop of their own, which can be vectorised.
                draws[game] = deviations[game] * standard_normal(keys[game], code)
            for game in range(len(keys)):
                played[game, agent, axis] = disturb(actions[game, agent, axis], draws[game], low, high)


def transpose(source: Array, rows: Array, affine: Array, target: Array, start: int, stop: int) -> None:
    """Set target[j, k] to source[rows[k], j], with `affine` applied, for each j from `start` to `stop`."""
    count = len(rows)
    if stop - start >= TILE and count >= TILE:
        for j in range(start, stop, TILE):
            for k in range(0, count, TILE):
                # The last tile in each direction overlaps the one before it, so that it too is whole.
                corner = (j if j + TILE < stop else stop - TILE, k if k + TILE < count else count - TILE)
                if affine.size:
                    copy_tile(source, rows, affine, target, corner)
                else:
                    copy_tile(source, rows, None, target, corner)
    elif affine.size:
        for column in range(uint64(start), uint64(stop)):
            for k in range(count):
                target[column, k] = source[rows[k], column] * affine[0, k] + affine[1, k]
    else:
        for column in range(uint64(start), uint64(stop)):
            for k in range(count):
                target[column, k] = source[rows[k], column]


def game_at(blocks: Array, index: int, lane: int, record: Any) -> Game:
    """One game of a block. This is the uncompiled version, for blocks of one game. `lanes` has the compiled one."""
    return blocks[index, :, lane].view(record)[0]


def copy_tile(source: Array, rows: Array, affine: Array | None, target: Array, corner: tuple[int, int]) -> None:
    """Do the work of `transpose` for 8 × 8 entries. Only compiled blocks are so wide, and `lanes` implements it."""
    raise NotImplementedError
