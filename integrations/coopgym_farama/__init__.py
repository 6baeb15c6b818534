"""The Gymnasium and PettingZoo adapters, and the batched API on which the others are built."""

from coopgym_core import Adapter, hookimpl

FACTORY = "coopetition_gym.apis.factories"


@hookimpl
def coopgym_adapters() -> list[Adapter]:
    return [
        Adapter("joint", "coopgym_farama.joint:JointEnv"),
        Adapter("vector", "coopgym_farama.vector:VectorGames"),
        Adapter("parallel", "coopgym_farama.parallel:ParallelGame"),
        Adapter("aec", "coopgym_farama.aec:TurnGame"),
        Adapter("gymnasium", "coopgym_farama.joint:SummedEnv"),
        Adapter("gymnasium-vector", "coopgym_farama.summed_vector:SummedVectorEnv"),
    ]


@hookimpl
def coopgym_environment_added(env_id: str) -> None:
    import gymnasium
    import pettingzoo

    if env_id not in gymnasium.registry:
        named = {"env_id": env_id}
        gymnasium.register(
            env_id, f"{FACTORY}:make_summed", vector_entry_point=f"{FACTORY}:make_summed_vector", kwargs=named
        )
        pettingzoo.register("parallel", env_id, f"{FACTORY}:make_parallel", kwargs=named)
        pettingzoo.register("aec", env_id, f"{FACTORY}:make_aec", kwargs=named)
