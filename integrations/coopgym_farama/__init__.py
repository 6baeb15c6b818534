"""The Gymnasium and PettingZoo adapters, and the batched API on which the others are built."""

from coopgym_core import Adapter, hookimpl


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
    from coopgym_farama.registration import register

    register(env_id)
