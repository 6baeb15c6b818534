"""One game as RLlib's `MultiAgentEnv`."""

from collections.abc import Mapping
from typing import Any

from ray.rllib.env.env_context import EnvContext
from ray.rllib.env.multi_agent_env import MultiAgentEnv

import coopetition_gym as cg
from coopetition_gym.batch.rendering import RENDER_MODES
from coopgym_core import Array, InputError
from coopgym_rllib.streams import Stream, runner_context

ByAgent = dict[str, Any]


class CoopetitionEnv(MultiAgentEnv):  # type: ignore[misc]
    """Takes an id and the keywords of `adapt`, or one `env_config` that holds them with the id under "env_id".

    With `bootstrap=False` the last round is a termination, so that nothing after it is valued.
    The last infos of an episode have an `episode_summary`, in the model's units.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 4}

    def __init__(self, env_id: Any = None, **keywords: Any) -> None:
        super().__init__()
        context = env_id if isinstance(env_id, EnvContext) else runner_context()
        if isinstance(env_id, Mapping):
            keywords = {**env_id, **keywords}
            env_id = keywords.pop("env_id", None)
        if env_id is None:
            raise InputError('env_config needs an "env_id", such as "TrustDilemma-v0".')
        self.bootstrap = keywords.pop("bootstrap", True)
        if not isinstance(self.bootstrap, bool):
            raise InputError(f"bootstrap is true or false, not {self.bootstrap!r}.")
        self.game = cg.adapt("parallel", env_id, **keywords)
        self.stream = None if context is None else Stream.next_in(context)
        self.possible_agents = self.game.possible_agents.copy()
        self.agents = self.possible_agents.copy()
        self.observation_spaces, self.action_spaces = self.game.observation_spaces, self.game.action_spaces
        self.render_mode = self.game.render_mode

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        self._rounds, self._trust, self._cooperation = 0, 0.0, 0.0
        self._returns = dict.fromkeys(self.agents, 0.0)
        return self.game.reset(self.stream.seed(seed, options) if self.stream else seed, options)

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        observations, rewards, terminated, truncated, infos = self.game.step(actions)
        first = self.agents[0]
        self._rounds += 1
        self._trust += infos[first]["mean_trust"]
        self._cooperation += infos[first]["cooperation_rate"]
        for agent, reward in rewards.items():
            self._returns[agent] += reward
        if terminated[first] or truncated[first]:
            summary = self._summary(infos[first])
            for info in infos.values():
                info["episode_summary"] = summary
            if not self.bootstrap:
                terminated, truncated = dict.fromkeys(self.agents, True), dict.fromkeys(self.agents, False)
        terminated["__all__"], truncated["__all__"] = terminated[first], truncated[first]
        return observations, rewards, terminated, truncated, infos

    def _summary(self, last_info: Mapping[str, Any]) -> dict[str, Any]:
        returns = {agent: total / self.game.batch.reward_scale for agent, total in self._returns.items()}
        return {
            "true_return": returns,
            "true_return_mean": sum(returns.values()) / len(returns),
            "mean_trust": self._trust / self._rounds,
            "final_trust": last_info["mean_trust"],
            "cooperation_rate": self._cooperation / self._rounds,
        }

    def state(self) -> Array:
        state: Array = self.game.state()
        return state

    def render(self) -> Any:
        return self.game.render()
