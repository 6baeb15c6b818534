"""Our environments under BenchMARL's own `Experiment`."""

import dataclasses

import pytest
import torch
from benchmarl.algorithms import IppoConfig, IqlConfig, MaddpgConfig, MappoConfig
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import GruConfig, MlpConfig
from torchrl.envs import ExplorationType, set_exploration_type

import coopetition_gym as cg
import coopgym_torchrl
from action_games import Mixed, Prisoners, Vectors
from adapter_checks import assert_same_returns
from coopgym_core import environment_class, plugins

pytestmark = pytest.mark.filterwarnings("ignore")
ROUNDS = 4
HoldUp = environment_class("PartnerHoldUp-v0")
SMALL_MLP = dataclasses.replace(MlpConfig.get_from_yaml(), num_cells=[8])
SMALL_GRU = dataclasses.replace(GruConfig.get_from_yaml(), hidden_size=6, mlp_num_cells=[8])


def experiment(task, algorithm, folder, model=SMALL_MLP, **settings):
    """One iteration on two games. The default loggers include one that uploads, so they are replaced."""
    steps = 2 * ROUNDS
    sizes = {f"{kind}_policy_collected_frames_per_batch": steps for kind in ("on", "off")}
    sizes |= {f"{kind}_policy_n_envs_per_worker": 2 for kind in ("on", "off")}
    config = dataclasses.replace(
        ExperimentConfig.get_from_yaml(),
        **sizes,
        **{"loggers": [], "create_json": False, "evaluation": False} | settings,
        max_n_frames=steps,
        lr=0.01,
        on_policy_minibatch_size=steps,
        on_policy_n_minibatch_iters=1,
        off_policy_n_optimizer_steps=1,
        off_policy_memory_size=100,
        evaluation_interval=steps,
        evaluation_episodes=1,
        save_folder=str(folder),
    )
    return Experiment(task, algorithm.get_from_yaml(), model, 0, config, SMALL_MLP)


@pytest.mark.parametrize("env_id", plugins.names("environment"))
def test_every_environment_is_a_task(env_id, tmp_path):
    run = experiment(cg.adapt("benchmarl", env_id, max_steps=ROUNDS), MappoConfig, tmp_path)
    before = [parameter.clone() for parameter in run.policy.parameters()]
    run.run()
    assert torch.isfinite(torch.tensor(run.mean_return))
    assert not all(map(torch.equal, before, run.policy.parameters()))


def test_its_logs_have_the_return_in_the_models_units_and_its_checkpoint_reloads(tmp_path):
    task = cg.adapt("benchmarl", "SLCD-v0", max_steps=ROUNDS, partners="tit-for-tat")
    run = experiment(task, IppoConfig, tmp_path, loggers=["csv"], evaluation=True, checkpoint_at_end=True)
    run.run()
    logged = next(tmp_path.rglob("collection_true_mean_return.csv")).read_text()
    assert float(logged.split(",")[1]) == pytest.approx(run.mean_return / run.test_env.games.reward_scale, rel=1e-5)
    assert Experiment.reload_from_file(str(next(tmp_path.rglob("checkpoint_*.pt")))).task == task


@pytest.mark.parametrize(
    ("algorithm", "model", "game"),
    [
        (MaddpgConfig, SMALL_MLP, HoldUp),
        (IqlConfig, SMALL_MLP, HoldUp),
        (IppoConfig, SMALL_GRU, HoldUp),
        (MappoConfig, SMALL_MLP, Vectors),
        (MappoConfig, SMALL_MLP, Prisoners),
    ],
)
def test_its_policy_earns_the_same_in_evaluate(algorithm, model, game, tmp_path):
    game = game.configure(max_steps=ROUNDS)
    run = experiment(cg.adapt("benchmarl", game), algorithm, tmp_path, model)
    run.run()
    with torch.no_grad(), set_exploration_type(ExplorationType.DETERMINISTIC):
        returns = run.test_env.rollout(ROUNDS, run.policy)["next", "info", "true_returns"][0, -1]
    assert_same_returns(coopgym_torchrl.as_policy(run.policy, run.test_env), game, returns.numpy())


def test_the_option_discrete_is_never_ignored(tmp_path):
    task = cg.adapt("benchmarl", "TrustDilemma-v0", discrete=5)
    assert experiment(task, MappoConfig, tmp_path).action_spec["agents", "action"].space.n == 5
    with pytest.raises(ValueError, match="not compatible"):
        experiment(task, MaddpgConfig, tmp_path)


@pytest.mark.parametrize(("game", "options"), [(Mixed, {}), (Mixed, {"discrete": 11}), (Vectors, {"discrete": 11})])
def test_a_discrete_choice_beside_other_axes_is_refused(game, options):
    with pytest.raises(cg.InputError, match=r"one discrete choice.*Use torchrl"):
        cg.adapt("benchmarl", game, **options)


@pytest.mark.parametrize(("options", "message"), [({"gama": 1}, "'gamma'"), ({"num_games": 8}, "ExperimentConfig")])
def test_bad_options_are_named_at_once(options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.adapt("benchmarl", "TrustDilemma-v0", **options)


@pytest.mark.parametrize(("options", "bootstrap"), [({}, True), ({"bootstrap": False}, False)])
def test_a_collapse_is_charged_as_the_experiment_bootstraps(options, bootstrap):
    task = cg.adapt("benchmarl", "TrustDilemma-v0", max_steps=10, centre_rewards={"discount": 0.99}, **options)
    env = task.get_env_fun(1, True, 0, "cpu")()
    rollout = env.rollout(3, lambda *_: -torch.ones(1, 2, 1))
    plain = cg.adapt(
        "vector", "TrustDilemma-v0", max_steps=10, centre_rewards={"discount": 0.99, "bootstrap": bootstrap}
    )
    plain.reset()
    _, rewards, collapsed, _, _ = [plain.step([[-1, -1]]) for _ in range(3)][-1]
    assert collapsed.all()
    assert rollout["next", "agents", "reward"][0, -1, 0].item() == pytest.approx(rewards[0, 0], rel=1e-5)
