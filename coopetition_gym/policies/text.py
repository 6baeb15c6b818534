"""A seat for a language model or a person, who reads a prompt and answers with a number."""

import re
import sys
from collections.abc import Callable

import numpy as np

from coopetition_gym.batch.wrappers import push_observation
from coopetition_gym.policies.prompts import question_text, round_text, rules_text
from coopgym_core import Array, Count, InputError, Policy, Seat

HUMAN = "human"
NUMBER = re.compile(r"(?<![\w.])([-+−]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(%?)", re.IGNORECASE)
ACTION_LINE = re.compile(r"\baction\W*?[:=](.*)", re.IGNORECASE)


class TextPolicy(Policy):
    """What `text_policy` returns."""

    costly = True

    ask: Callable[[str], str]
    label: str
    rounds_shown: Count
    repeat_rules: bool = True

    def __str__(self) -> str:
        return self.label

    def choose(self, seat: Seat) -> Array:
        width = seat.description.n_agents + 1
        past, total = seat.memory("past", self.rounds_shown * width), seat.memory("return")
        played = seat.game_memory("played")
        push_observation(past, np.concatenate([seat["actions"], seat.last_rewards[..., None]], axis=-1))
        total += seat.last_rewards

        actions = np.tile(seat.description.per_axis("start")[seat.agents], (len(played), 1, 1))
        for game, place in np.argwhere(seat.playing).tolist():
            recent = past[game, place].reshape(-1, width)
            parts = [rules_text(seat, place)] if self.repeat_rules or seat.starting[game] else []
            parts += [round_text(seat, game, place, int(played[game]), recent, total[game, place])]
            actions[game, place] = self._answer("\n\n".join([*parts, question_text(seat, place)]), seat, place)
        played += 1
        return actions

    def _answer(self, prompt: str, seat: Seat, place: int) -> Array:
        low, high = (seat.description.per_axis(bound)[seat.agents[place]] for bound in ("low", "high"))
        reply = self.ask(prompt)
        if (action := read_action(reply, low, high)) is not None:
            return action
        reminder = f"Your reply had no clear action within the range. {question_text(seat, place)}"
        reply = self.ask(f"{prompt}\n\nYou replied: {reply}\n\n{reminder}" if self.repeat_rules else reminder)
        if (action := read_action(reply, low, high)) is not None:
            return action
        raise InputError(
            f"The policy {self} twice gave no clear action within the range. Its last reply was {reply!r}."
        )


def read_action(reply: object, low: Array, high: Array) -> Array | None:
    """The numbers on the last ACTION line, or else in the whole reply, if there is just one for each axis.

    A percentage is a share of the axis's range.
    """
    labelled = ACTION_LINE.findall(str(reply))
    found = NUMBER.findall(labelled[-1] if labelled else str(reply))
    if len(found) != len(low):
        return None
    numbers = np.array([float(number.replace("−", "-")) for number, _ in found])
    action: Array = np.where([bool(percent) for _, percent in found], low + (high - low) * numbers / 100, numbers)
    return action if ((low <= action) & (action <= high)).all() else None


def text_policy(ask: Callable[[str], str], *, name: str = "text", rounds_shown: int = 5) -> TextPolicy:
    """Make a policy that plays by text, such as a language model.

    Each prompt stands alone. It has the game's rules and one agent's own view and rewards, and nothing that is hidden
    from that agent. A reply without a clear number in range is asked for once more, and then raises `InputError`.

    Args:
        ask: It takes a prompt and returns the reply. It is called once for each decision of each agent.
        name: The policy's name in results.
        rounds_shown: How many of the latest rounds a prompt lists.

    Returns:
        The policy.

    Example:
        >>> import coopetition_gym as cg
        >>> player = cg.text_policy(lambda prompt: "Trust is worth building. ACTION: 55")
        >>> cg.run("TrustDilemma-v0", [player, "tit-for-tat"], max_steps=3).series["actions"][-1].round()
        array([55., 55.])
    """
    return TextPolicy.parse({"ask": ask, "label": name, "rounds_shown": rounds_shown}, "text_policy")


def human_policy() -> TextPolicy:
    """A person at the terminal, who is told the rules once in each episode."""
    return TextPolicy(ask=_ask_in_terminal, label=HUMAN, rounds_shown=5, repeat_rules=False)


def _ask_in_terminal(prompt: str) -> str:
    print(f"\n{prompt}\n> ", end="", file=sys.stderr, flush=True)  # Standard output may be carrying JSON.
    if not (reply := sys.stdin.readline()):
        raise InputError("The input ended before the episode did.")
    return reply.strip()
