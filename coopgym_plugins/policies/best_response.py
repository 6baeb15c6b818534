"""The myopic best responder."""

import numpy as np

from coopgym_core import Array, Frame, Policy, Seat
from coopgym_plugins.policies.replay import Replay

STEPS = np.linspace(-1, 1, 11)
SPANS = (0.5, 0.1, 0.02)
CACHE_BYTES = 2**21  # Trials are replayed many times, so a block of them should stay in the processor's cache.


class BestResponse(Policy):
    """Invests what earns it the most in the next round, if the others repeat their last actions (Cournot 1838).

    It knows the rules. What chance decides, such as γ or the pairing, it only guesses.
    """

    name = "best-response"

    def choose(self, seat: Seat) -> Array:
        if "replay" not in seat.notes:
            seat.notes["replay"] = Replay(seat.environment, seat.view.description, len(seat.starting))
        replay = seat.notes["replay"]
        replay.follow(seat)
        records = replay.games.snapshot()
        distinct: dict[bytes, int] = {}
        twins = [distinct.setdefault(record.tobytes(), game) for game, record in enumerate(records)]
        games, copies = np.unique(twins, return_inverse=True)
        size = min(max(1, CACHE_BYTES // (records.itemsize * len(STEPS))), 2 ** (len(games) - 1).bit_length())
        blocks = np.resize(games, (-(-len(games) // size), size))  # Padded, as each new size builds a new batch.
        responses = [self._respond(seat, replay, records[block], replay.last_actions[block]) for block in blocks]
        return np.concatenate(responses)[copies]

    def _respond(self, seat: Seat, replay: Replay, records: Array, last_actions: Array) -> Array:
        """A search on ever finer grids, to 0.4% of the endowment."""
        count = len(records) * len(STEPS)
        if (name := f"{count} trials") not in seat.notes:
            seat.notes[name] = seat.environment.build(seat.view.description, count), Frame(replay.frame.view, count)
        trials, frame = seat.notes[name]
        records, best = records.repeat(len(STEPS)), np.full((len(records), len(seat.view.agents)), 0.5)
        for place, agent in enumerate(seat.view.agents):
            actions = last_actions.repeat(len(STEPS), axis=0)
            for span in SPANS:
                shares = (best[:, place, None] + span * STEPS).clip(0, 1)
                actions[:, agent, 0] = shares.ravel() * seat.endowments[place, 0]
                trials.restore(records)
                trials.step(actions, frame)
                best[:, place] = shares[np.arange(len(best)), frame.rewards[:, agent].reshape(shares.shape).argmax(1)]
        investments: Array = best * seat.endowments[:, 0]
        return investments
