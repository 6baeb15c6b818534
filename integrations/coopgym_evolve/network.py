"""The small network that every agent plays, for a whole population at once."""

import numpy as np

from coopetition_gym import Networks
from coopetition_gym.analysis.deviators import summary_matrix
from coopgym_core import Array, Description, View


class SharedNetwork:
    """One hidden layer over a summary of the local view, which keeps its size the same for any number of agents.

    A candidate is a flat vector of parameters.
    """

    def __init__(self, description: Description, hidden: int) -> None:
        view = View(description, "local", normalize=True)
        # Agents that are unlike can tell which they are by their endowments.
        own_entries = ["clock", "endowments"] if len(description.roles) > 1 else ["clock"]
        extras = np.eye(view.shape[-1], dtype=np.float32)[:, [view.parts[name].start for name in own_entries]]
        self._summary = np.hstack([summary_matrix(view), extras])
        self._shapes = [(self._summary.shape[1], hidden), (1, hidden), (hidden, len(description.axes))]
        self._shapes.append((1, len(description.axes)))
        self.size = sum(rows * columns for rows, columns in self._shapes)

    def constant(self, share: float) -> Array:
        """The candidate that always invests this share of its endowment."""
        candidate = np.zeros(self.size)
        candidate[-self._shapes[-1][1]] = 2 * share - 1
        return candidate

    def layers(self, candidates: Array) -> list[Array]:
        """The weights and the biases of both layers, each with the candidates on its first axis."""
        ends = np.cumsum([rows * columns for rows, columns in self._shapes])
        parts = np.split(candidates.astype(np.float32), ends[:-1], axis=1)
        first, *rest = (part.reshape(-1, *shape) for part, shape in zip(parts, self._shapes, strict=True))
        return [self._summary @ first, *map(np.ascontiguousarray, rest)]

    def export(self, candidate: Array) -> Networks:
        """One candidate as a policy that a run can store."""
        weights, bias, output_weights, output_bias = self.layers(candidate[None])
        return Networks([weights, output_weights], [bias[:, 0], output_bias[:, 0]], activation="tanh", output="clip")


def act(layers: list[Array], observations: Array) -> Array:
    """Actions in [-1, 1] as [candidates, rows, axes], from observations as [candidates, rows, features]."""
    weights, bias, output_weights, output_bias = layers
    hidden = observations @ weights
    hidden += bias
    actions: Array = np.tanh(hidden, out=hidden) @ output_weights + output_bias
    return actions.clip(-1, 1, out=actions)
