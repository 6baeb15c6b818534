from coopetition_gym.batch.centring import worth_of_rounds
from coopetition_gym.batch.history import push_observation

__all__ = ["push_observation", "worth_of_rounds"]
