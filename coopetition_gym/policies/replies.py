"""Finds the action that a reply declares. Where that is in any doubt, there is none."""

import json
import re
from functools import partial
from itertools import pairwise

import numpy as np

from coopgym_core import Array

pattern = partial(re.compile, flags=re.IGNORECASE)

REASONING = r"think|thinking|thought|reasoning|scratchpad"
REASONING_STARTS = pattern(rf"[<\[](?:{REASONING})[>\]]|<\|channel\|>analysis")
REASONING_ENDS = pattern(rf"[<\[]/(?:{REASONING})[>\]]|<\|channel\|>final<\|message\|>")
ACTION_TAG = pattern(r"<action>([^<]*)</action>")
MARKUP = pattern(
    r"```[a-z]*\r?\n|[`$\r]|\b_+|_+\b|\\boxed|</?answer>|</s>|<\|\w+\|>"
    r"|(?<![\d*])\*+(?=[^\s*])|(?<=[^\s*])\*+(?![\d*])"  # These stars are emphasis, unlike those of 5*10 and 5 * 10.
)

# The words before a label tell whose action follows it.
LABEL = pattern(r"\baction *[:=：]")
SENTENCE_END = pattern(r"[.!?](?:\s|$)|\n")
CONCLUSION = pattern(r"\b(?:so|therefore|thus|hence)\b")
OWN_WORDS = {"my", "chosen", "answer", "decision", "move", "ok"}
REVISION = pattern(r"\b(?:final|actually|correction|on second thoughts?)\b")
OF_ANOTHER = pattern(
    r"(?:\b(?:partner|opponent|their|other|expected|predicted|previous|last)|['’]s|s['’])(?: likely| next)? *$"
)
DOUBT = pattern(r"\b(?:if|unless|otherwise|else|or|when|not|maybe|perhaps|example|option|would)\b")

NUMBER = r"[-−]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?(?: ?%| percent)?"
NUMBERS = pattern(
    rf"[(\[{{<] *{NUMBER}(?:[ ,;]+{NUMBER})* *[)\]}}>]"
    rf"|[\"']?{NUMBER}(?:[,;]? +{NUMBER})*[\"']?"  # Outside brackets, 1,500 and 42,5 are not lists.
)
UNIT = pattern(r"^ *(?:units?\b|of my endowment\b)")
REMARK = pattern(r" *(?:[(,;#—]|//|because\b|since\b)[^\d%]*")


def read_action(reply: str, low: Array, high: Array) -> Array | None:
    """The action that the reply declares, if it is within these bounds.

    A reply declares one after the label ACTION, or under that key in JSON, or by having nothing else.
    """
    answer = REASONING_ENDS.split(reply)[-1]
    if REASONING_STARTS.search(answer):  # It was cut off before it had an answer.
        return None
    answer = ACTION_TAG.sub(r"ACTION: \1", _json_as_lines(answer))
    answer = MARKUP.sub("", answer).replace("\xa0", " ")
    pieces = LABEL.split(answer)
    if len(pieces) == 1:
        return _read_values(answer.strip(), low, high, alone=True)

    declared: Array | None = None
    for before, after in pairwise(pieces):
        lead_in = SENTENCE_END.split(before)[-1]
        if OF_ANOTHER.search(lead_in):
            continue
        action = _read_after_label(after, low, high)
        is_own = _is_declaration(before)
        contradicts = declared is not None and (action is None or (action != declared).any())
        if contradicts and not (is_own and REVISION.search(lead_in)):
            return None
        if is_own:
            declared = action
    return declared


def _is_declaration(before: str) -> bool:
    """Whether a label after this text starts a statement, and is not quoted, supposed or part of a longer name."""
    lead_in = SENTENCE_END.split(before)[-1]
    earlier = before.removesuffix(lead_in).rstrip()
    introduction = SENTENCE_END.split(earlier)[-1] if earlier.endswith((":", ",")) else ""
    words = re.findall(r"\w+", REVISION.sub("", CONCLUSION.split(lead_in)[-1]).lower())
    return OWN_WORDS.issuperset(words) and not DOUBT.search(f"{introduction} {lead_in}")


def _read_after_label(text: str, low: Array, high: Array) -> Array | None:
    """Values on a line below their label must have it to themselves, as "1. Invest more" may start a list."""
    if text.partition("\n")[0].strip():
        return _read_values(text.strip(), low, high, alone=False)
    return _read_values(text.strip().partition("\n")[0], low, high, alone=True)


def _read_values(text: str, low: Array, high: Array, *, alone: bool) -> Array | None:
    """The numbers that start the text. Unless they must be alone, a remark that leaves them as they are may follow."""
    if not (found := NUMBERS.match(text)):
        return None
    rest = text[found.end() :] if alone else re.split(r"[.!](?:\s|$)|\n", text[found.end() :])[0]
    rest = re.sub(rf"\(?out of {re.escape(f'{high[0]:g}')}\b\)?", "", UNIT.sub("", rest)).rstrip(" .!\"')]")
    if rest and (alone or DOUBT.search(rest) or not REMARK.fullmatch(rest)):
        return None
    numbers = re.findall(NUMBER, found[0].lower())
    if len(numbers) != len(low):
        return None
    action = np.array([_amount(*each) for each in zip(numbers, low, high, strict=True)])
    nearest: Array = action.clip(low, high)
    return nearest if np.allclose(action, nearest, rtol=1e-5, atol=0) else None  # The question rounds the bounds.


def _amount(number: str, low: float, high: float) -> float:
    """A percentage is a share of the range."""
    digits = number.removesuffix("%").removesuffix("percent")
    value = float(digits.replace("−", "-"))
    return value if digits == number else low + (high - low) * value / 100


def _json_as_lines(text: str) -> str:
    """Replace each JSON object by the action at its top level, if it has one."""
    decoder = json.JSONDecoder(object_pairs_hook=tuple)  # Pairs keep a key that is repeated.
    lines, position = "", 0
    while start := re.compile(r'{\s*"').search(text, position):
        lines += text[position : start.start()]
        try:
            pairs, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):  # It was cut off, so nothing from here on can be trusted.
            return f"{lines}\nACTION: unreadable"
        lines += "\n".join(f"ACTION: {json.dumps(value)}" for key, value in pairs if key.lower() == "action")
    return lines + text[position:]
