"""The one place that relies on how BenchMARL's experiment module is written."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock


@contextmanager
def quietly() -> Iterator[None]:
    """Switch off what an experiment has no setting for, and a run has no use for.

    Its progress bar and messages would compete with the run's, and would end the run if the terminal had closed. Its
    pickle of the task would fail for a game or a partner that was defined in a function.
    """
    with (
        mock.patch.multiple("benchmarl.experiment.experiment", tqdm=mock.DEFAULT, pickle=mock.DEFAULT),
        mock.patch("benchmarl.experiment.experiment.print"),
        mock.patch.object(logging.getLogger("torchrl"), "disabled", True),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "No episode terminated|SyncDataCollector has been deprecated")
        yield
