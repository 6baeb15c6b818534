"""What every API shares: options, seeds, partners and normalisation, around a batch of games."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
import pydantic
from gymnasium import spaces

from coopetition_gym.batch import rendering
from coopetition_gym.batch.actions import ActionCodec, box
from coopetition_gym.batch.seating import Partners, Pools, free_agents
from coopetition_gym.batch.seeding import first_episode_seeds
from coopgym_core import Array, Count, Description, Frame, InputError, Keywords, OrderError, View, environment_class
from coopgym_core.keywords import plain

MEMORY_LIMIT = 4 * 2**30
RENDER_MODES = ["ansi", "human", "rgb_array"]


class Options(Keywords):
    num_games: Count
    observation: Literal["full", "local", "minimal"]
    normalize: bool = False
    discrete: Annotated[int, pydantic.Field(ge=2, le=10**6)] | None = None
    render_mode: Literal["ansi", "human", "rgb_array"] | None = None


class BatchedEnv:
    """`agents` are the seats that the caller plays. With `for_each_agent`, each gets a copy of a shared view."""

    def __init__(
        self,
        env_id: str,
        keywords: Mapping[str, Any],
        per_game: Mapping[str, Any] | None = None,
        for_each_agent: bool = False,
    ) -> None:
        if not isinstance(per_game, Mapping | None):
            raise InputError(f"per_game must be a dict by keyword, not a {type(per_game).__name__}.")
        params = dict(keywords)
        pools: Pools = params.pop("partners", None) or {}
        self.options = Options.parse({name: params.pop(name) for name in Options.keywords() if name in params}, env_id)
        self.num_games, self.normalize = self.options.num_games, self.options.normalize
        self.environment = environment_class(env_id).configure(**params)
        self.description: Description = self.environment.describe()
        self.agents = free_agents(self.environment, pools)
        self.view = View(self.description, self.options.observation, self.agents, self.normalize)
        self._refuse_too_large(len(self.agents) if for_each_agent and self.view.shared else 1, bool(per_game))
        if per_game:
            self.description = self.environment.describe(self._columns(per_game))
            self.view = View(self.description, self.options.observation, self.agents, self.normalize)

        self.codec = ActionCodec(self.description, self.agents, self.num_games, self.normalize, self.options.discrete)
        self.games = self.environment.build(self.description, self.num_games)
        self.partners = Partners(pools, self.environment, self.description, self.num_games) if pools else None
        self.reward_scale = 1 / float(self.description.per_axis("high")[:, 0].mean()) if self.normalize else 1.0
        self.true_rewards = self.true_returns = np.zeros((self.num_games, len(self.agents)))
        self.seeds: Array = np.empty(0, np.uint64)

    def _refuse_too_large(self, copies: int, per_game: bool) -> None:
        state = self.description.dtype.itemsize * (2 if per_game else 1)
        output = 4 * self.view.positions.size * copies + 8 * (len(self.view.tables[2]) + self.description.n_agents)
        if (needed := self.num_games * (state + output)) > MEMORY_LIMIT:
            raise InputError(
                f"{self.num_games:,} games of {self.description.n_agents} agents need {needed / 2**30:,.1f} GiB, "
                "over the limit of 4 GiB. Use fewer games, fewer agents or a smaller observation."
            )

    def _columns(self, per_game: Mapping[str, Any]) -> dict[str, list[Any]]:
        columns = {name: plain(values) for name, values in per_game.items()}
        for name, values in columns.items():
            if not isinstance(values, list | range) or len(values) != self.num_games:
                raise InputError(f"per_game[{name!r}] needs a value for each of the {self.num_games} games.")
            if name in self.environment.model_fields_set:
                raise InputError(f"{name} is given both as a keyword and in per_game.")
        return columns

    def reset(self, frame: Frame, mask: Array, seed: Any = None) -> None:
        """Without a seed, each game takes the next episode of its stream."""
        if seed is None and self.seeds.size:
            self.seeds = self.seeds + mask
        else:
            fresh = first_episode_seeds(seed, self.num_games)
            self.seeds = np.where(mask, fresh, self.seeds) if self.seeds.size else fresh
        self.games.reset(mask, self.seeds, frame)
        if self.normalize:
            self.true_rewards, self.true_returns = self.true_rewards.copy(), self.true_returns.copy()
            self.true_rewards[mask] = self.true_returns[mask] = 0

    def step(self, frame: Frame, checked_actions: Array) -> Array:
        """Play a round, and return the caller's rewards."""
        actions, rewards = self.codec.decode(checked_actions), frame.rewards
        if self.partners is None:
            self.games.step(actions, frame)
        else:
            everyones = self.partners.act(self.games, self.seeds)
            everyones[:, self.agents] = actions
            self.games.step(everyones, frame)
            rewards = rewards.take(self.agents, axis=1)
        if self.normalize:
            self.true_rewards, self.true_returns = rewards.copy(), self.true_returns + rewards
            return rewards * self.reward_scale
        return rewards

    def require_reset(self, doing: str) -> None:
        if not self.seeds.size:
            raise OrderError(f"Call reset() before {doing}().")

    @cached_property
    def state_view(self) -> View:
        return View(self.description, "state", normalize=self.normalize)

    def state(self) -> Array:
        self.require_reset("state")
        frame = Frame(self.state_view, self.num_games)
        self.games.observe(frame)
        return frame.observations

    def render(self) -> list[Any]:
        """A text or a picture for each game. In the human mode the texts are printed."""
        self.require_reset("render")
        return rendering.render(self.description, self.games.snapshot(), self.options.render_mode)


class GameAttributes:
    """The attributes that every API offers, for the seats that the caller plays."""

    batch: BatchedEnv

    @property
    def n_agents(self) -> int:
        return len(self.batch.agents)

    @property
    def endowments(self) -> Array:
        return self.batch.codec.high[:, 0].copy()

    @property
    def baselines(self) -> Array:
        """By agent, or as [games, agents] if they differ between games."""
        baselines = self.batch.description.fields["baselines"].start[:, self.batch.agents]
        same: Array = baselines[0] if (baselines == baselines[0]).all() else baselines
        return same

    @cached_property
    def possible_agents(self) -> list[str]:
        return [f"agent_{agent}" for agent in self.batch.agents]

    @cached_property
    def state_space(self) -> spaces.Box:
        """The space of one game's state."""
        return view_space(self.batch.state_view)


def view_space(view: View, seat: int | None = None) -> spaces.Box:
    low, high = view.raw_bounds
    return box(low, high, view.normalize) if seat is None or view.shared else box(low[seat], high[seat], view.normalize)
