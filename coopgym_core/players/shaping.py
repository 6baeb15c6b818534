"""The protocol for reward shaping, which changes what learners are paid and never what is reported."""

from coopgym_core.settings.keywords import Named
from coopgym_core.state.record import Array


class Shaping(Named):
    """A social preference. Its keywords are its options.

    Example:
        >>> import coopetition_gym as cg
        >>> class Rawlsian(Shaping):
        ...     def shape(self, rewards, memory):
        ...         return 0 * rewards + rewards.min(axis=1, keepdims=True)
        >>> env = cg.make("TrustDilemma-v0", shaping=Rawlsian())
        >>> _ = env.reset(seed=0)
        >>> _, rewards, _, _, info = env.step([90.0, 50.0])
        >>> bool(rewards.max() == info["true_rewards"].min())
        True
    """

    def shape(self, rewards: Array, memory: Array) -> Array:
        """What to pay, from the true rewards of all agents, partners included.

        All three arrays are [games, agents], in the model's units. `memory` is 0 when an episode starts, and may be
        changed in place.
        """
        raise NotImplementedError
