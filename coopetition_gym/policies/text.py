"""A seat for a language model or a person, who reads a prompt and answers with a number."""

import sys
from collections.abc import Callable
from numbers import Real

import numpy as np

from coopetition_gym.batch.history import push_observation
from coopetition_gym.policies.prompts import Choices, question_text, round_text, rules_text
from coopetition_gym.policies.replies import read_action
from coopgym_core import Array, Count, InputError, Policy, Seat

HUMAN = "human"


class TextPolicy(Policy):
    """What `text_policy` returns."""

    costly = True

    ask: Callable[[str], str]
    label: str
    rounds_shown: Count
    is_person: bool = False
    """A person remembers what was said before, and is asked until the reply is clear."""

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
            parts = [rules_text(seat, place)] if seat.starting[game] or not self.is_person else []
            parts += [round_text(seat, game, place, int(played[game]), recent, total[game, place])]
            actions[game, place] = self._answer("\n\n".join([*parts, question_text(seat, place)]), seat, place)
        played += 1
        return actions

    def _answer(self, prompt: str, seat: Seat, place: int) -> Array:
        choices = Choices(seat.description, seat.agents[place])
        reminder = f"Your reply did not declare one action that you may choose. {question_text(seat, place)}"
        reply, asked_again = self._reply_to(prompt), False
        while (action := read_action(reply, choices)) is None:
            if asked_again and not self.is_person:
                raise InputError(
                    f"The policy {self} twice declared no action that it may choose. A reply must have a line that "
                    f"starts with ACTION:, or be nothing but the number. The last one was {reply!r}."
                )
            reply = self._reply_to(reminder if self.is_person else f"{prompt}\n\nYou replied: {reply}\n\n{reminder}")
            asked_again = True
        return action

    def _reply_to(self, prompt: str) -> str:
        reply: object = self.ask(prompt)
        if not isinstance(reply, str | Real | None):  # Clients give None where a model declines to answer.
            raise InputError(
                f"The policy {self} needs its reply as a string, but `ask` returned a {type(reply).__name__} object. "
                "Join a stream's pieces, await a coroutine, or take the text out of a client's response."
            )
        return str(reply).removeprefix(prompt)  # Some clients return the prompt too.


def text_policy(ask: Callable[[str], str], *, name: str = "text", rounds_shown: int = 5) -> TextPolicy:
    """Make a policy that plays by text, such as a language model.

    Each prompt stands alone. It has the game's rules and one agent's own view and rewards, and nothing that is hidden
    from that agent. A reply declares its action with a line such as `ACTION: 55`, or by being nothing but the number.
    One that declares none that may be chosen is asked for once more, and then raises `InputError`.

    Args:
        ask: It takes a prompt and returns the reply as a string. It is called once for each decision of each agent.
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
    return TextPolicy(ask=_ask_in_terminal, label=HUMAN, rounds_shown=5, is_person=True)


def _ask_in_terminal(prompt: str) -> str:
    print(f"\n{prompt}\n> ", end="", file=sys.stderr, flush=True)  # Standard output may be carrying JSON.
    if not (reply := sys.stdin.readline()):
        raise InputError("The input ended before the episode did.")
    return reply.strip()
