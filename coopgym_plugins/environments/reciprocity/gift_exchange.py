from coopgym_plugins.environments.reciprocity.exchange import Exchange


class GiftExchange(Exchange):
    """An employer pays a wage and a worker, who depends on it more, answers with effort.

    Agent 0 is the employer.
    """

    id = "GiftExchange-v0"
    topics = ["reciprocity", "power-asymmetry"]
    defaults = dict(
        agent_names=("employer", "worker"), endowments=(100, 80), interdependence=[[0, 0.4], [0.7, 0]],
        rho_0=1.2, eta=1.5, memory_window=3, lambda_R=1.2, omega=0.8,
    )  # fmt: skip
