"""Replays the four case studies of Vik Pant and Eric Yu on the environments."""

from coopetition_gym.cases import apache, apple, renault_nissan, slcd
from coopetition_gym.files.storage import StrPath
from coopetition_gym.results import CaseStudy
from coopgym_core import unknown

CASES = {"slcd": slcd.CASE, "renault-nissan": renault_nissan.CASE, "apache": apache.CASE, "apple": apple.CASE}


def case_study(name: str, *, plot: StrPath | None = None) -> CaseStudy:
    """Replay one of the case studies of the model's authors.

    Args:
        name: "slcd", "renault-nissan", "apache" or "apple".
        plot: A new file for the study's figure.

    Returns:
        The `CaseStudy`.

    Example:
        >>> case_study("renault-nissan")["rows"][2]["phase"]
        'crisis'
    """
    if name not in CASES:
        raise unknown("case study", name, CASES)
    result = CASES[name].report(name)
    if plot is not None:
        from coopetition_gym.plots.case_study import plot_case_study

        plot_case_study(result, plot)
    return result
