"""The protocol for policies, which act for some agents in some games of a batch."""

from typing import TYPE_CHECKING, Any, ClassVar

import pydantic

from coopgym_core.errors import InputError
from coopgym_core.games.environment import Environment
from coopgym_core.settings.keywords import Named
from coopgym_core.state.record import Description

if TYPE_CHECKING:
    from coopgym_core.players.seat import Seat


class Policy(Named):
    """A way of playing. Its keywords are its options, and it may hold any other object, such as a network.

    One policy can play many games at once, so whatever it remembers of an episode belongs in `seat.memory`.

    Example:
        >>> import coopetition_gym as cg
        >>> class Copycat(Policy):
        ...     def choose(self, seat):
        ...         return seat["actions"][..., 1]  # Entry 0 is its own last action.
        >>> cg.run("TrustDilemma-v0", [Copycat(), "constant:0.7"]).series["actions"][-1]
        array([70., 70.])
    """

    model_config = pydantic.ConfigDict(
        frozen=False, validate_assignment=True, arbitrary_types_allowed=True, ignored_types=(object,)
    )
    costly: ClassVar[bool] = False
    """Whether each decision costs much time or money, as a person's or a language model's does."""
    deterministic: ClassVar[bool] = False
    """Whether it draws nothing, so that one episode can stand for many. A subclass does not inherit this promise."""
    trial_rounds: ClassVar[int] = 0
    """The rounds that it simulates for each decision. Searches against it are shortened to make up for them."""

    def choose(self, seat: "Seat") -> Any:
        """Investments that broadcast to [games, agents], or whole actions as [games, agents, axes]."""
        raise NotImplementedError

    def act(self, observations: Any, env: Any = None) -> Any:
        """Choose actions in a loop of your own, once in each round. It then plays as it does when it is scored.

        Args:
            observations: What `make_vector`, `make` or `make_parallel` gave. They are not normalised, and their view
                has all that the one which `observes()` names has.
            env: That environment. A run's policy needs it only if it draws, or if the endowments or baselines are
                not those of training.

        Returns:
            The actions, in the form that the same environment takes.

        Example:
            >>> import coopetition_gym as cg
            >>> policy, env = cg.make_policy("tit-for-tat:0.8"), cg.make("TrustDilemma-v0", observation="local")
            >>> observations, infos = env.reset(seed=0)
            >>> policy.act(observations, env)
            array([80., 80.])
        """
        if env is None:
            raise InputError(f"The policy {self} must know its game, so pass that too: policy.act(observations, env).")
        return env.unwrapped.ask(self, observations)

    def observes(self) -> str:
        """The name of the view that it acts on."""
        return "local"

    def is_stochastic(self) -> bool:
        """Whether it may draw random numbers. It may, unless its own class says that it is `deterministic`."""
        return not vars(type(self)).get("deterministic", False)

    def differs_by_seat(self) -> bool:
        """Whether it may play agents that are alike in different ways, so that a search must try each of them."""
        return not self.costly

    def fingerprint(self) -> str | None:
        """Text that changes whenever its play could. Without one, no result about it is cached."""
        return None

    def suits(self, environment: Environment) -> bool:
        """Whether it can play this environment."""
        return True

    def takes_seat(self, agent: int) -> bool:
        """Whether it can play this agent, if a user seats it there."""
        return True

    def usual_seats(self, description: Description) -> list[int]:
        """The agents that it plays when it is left to the toolkit to seat it."""
        return [agent for agent in range(description.n_agents) if self.takes_seat(agent)]

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        """Give the keywords their defaults, as a subclass's own `__init__` may never call pydantic's."""
        policy = super().__new__(cls)
        optional = {name: field for name, field in cls.model_fields.items() if not field.is_required()}
        vars(policy).update({name: field.get_default(call_default_factory=True) for name, field in optional.items()})
        for slot, empty in (("fields_set", set()), ("extra", None), ("private", None)):
            object.__setattr__(policy, f"__pydantic_{slot}__", empty)
        return policy

    def __setattr__(self, name: str, value: Any) -> None:
        if name in type(self).model_fields:
            super().__setattr__(name, value)
        else:
            object.__setattr__(self, name, value)


def without_gradient(values: Any) -> Any:
    """NumPy refuses a torch tensor that requires a gradient or lies on another device."""
    return values.detach().cpu().numpy() if hasattr(values, "detach") else values
