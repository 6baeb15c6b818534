from coopgym_plugins.environments.reciprocity.exchange import Exchange


class ReciprocalDilemma(Exchange):
    """Two equal firms, each of which finds investing cheaper after the other has raised its own.

    Kindness is measured against recent behaviour, so raising the stakes beats every constant.
    """

    id = "ReciprocalDilemma-v0"
    topics = ["reciprocity", "social-dilemma"]
