"""The myopic best responder."""

import numpy as np

from coopgym_core import Array, Policy, Seat
from coopgym_plugins.policies.replay import Replay

GRID = np.linspace(-1, 1, 11)
SPANS = (0.5, 0.1, 0.02)
CACHE_BYTES = 2**21  # Trials are replayed many times, so a block of them should stay in the processor's cache.


class BestResponse(Policy):
    """Invests what earns it the most in the next round, if the others repeat their last actions (Cournot 1838).

    It knows the rules. What is drawn at random, such as γ or the pairing, it only guesses.
    """

    name = "best-response"
    deterministic = True
    trial_rounds = len(GRID) * len(SPANS)

    def choose(self, seat: Seat) -> Array:
        if "replay" not in seat.notes:
            seat.notes["replay"] = Replay("replay", seat.environment, seat.description)
        replay: Replay = seat.notes["replay"]
        replay.follow(seat)

        # Games in the same state get the same response, so each state is searched once.
        first_with_state: dict[bytes, int] = {}
        twins = [first_with_state.setdefault(state.tobytes(), game) for game, state in enumerate(replay.states)]
        distinct, copies = np.unique(twins, return_inverse=True)
        trials_in_cache = 2 ** (CACHE_BYTES // replay.states[0].nbytes).bit_length() // 2
        size = max(1, trials_in_cache // len(GRID))
        blocks = (distinct[first : first + size] for first in range(0, len(distinct), size))
        return np.concatenate([self._respond(seat, replay, block) for block in blocks])[copies]

    def _respond(self, seat: Seat, replay: Replay, games: Array) -> Array:
        """Search ever finer grids, down to 0.4% of the endowment."""
        states, best = replay.states[games].repeat(len(GRID), axis=0), np.full((len(games), len(seat.agents)), 0.5)
        for place, agent in enumerate(seat.agents):
            actions = replay.last_actions[games].repeat(len(GRID), axis=0)
            for span in SPANS:
                shares = (best[:, place, None] + span * GRID).clip(0, 1)
                actions[:, agent, 0] = shares.ravel() * seat.endowments[place, 0]
                rewards = replay.rewards_after(states, actions)[:, agent].reshape(shares.shape)
                best[:, place] = shares[np.arange(len(games)), rewards.argmax(axis=1)]
        investments: Array = best * seat.endowments[:, 0]
        return investments
