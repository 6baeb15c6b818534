"""The default backend, which compiles rules. It is the only code that knows Numba, or how a batch lies in memory.

`rule_games` holds a batch and calls the loops in `kernels`. `compiler` binds an environment's rules into them, with
`tracing` to find what the rules use. `lanes`, `elementary` and `numba_internals` make the result use vector
instructions, and are imported only when a batch is built. `threads` shares a large batch among the cores.
"""

from collections.abc import Sequence

from coopgym_core import Backend, Description, Games, Rule, hookimpl
from coopgym_core.games.noisy_games import AddNoise
from coopgym_engine.compiler import fingerprint
from coopgym_engine.rule_games import RuleGames, add_noise


class NumbaBackend(Backend):
    name = "numba"

    def build(self, rules: Sequence[Rule], description: Description, num_games: int) -> Games:
        return RuleGames(rules, description, num_games)

    def fingerprint(self, rules: Sequence[Rule]) -> str | None:
        return fingerprint(rules)

    def noise_function(self) -> AddNoise:
        return add_noise


@hookimpl
def coopgym_backends() -> list[Backend]:
    return [NumbaBackend()]
