"""A game is the same in every process, and under each of its ids."""

import pytest

import coopetition_gym as cg
from coopgym_core import environment_class


def test_a_class_from_the_main_script_is_the_same_game_in_a_worker(python):
    program = """
        import loky
        from coopgym_core import environment_class

        class Synergistic(environment_class("TrustDilemma-v0")):
            defaults = {"gamma": 0.9}

        with loky.ProcessPoolExecutor(1) as pool:
            print(*pool.submit(lambda model: (model.id, model.configure().gamma), Synergistic).result())
    """
    assert python(program).stdout == "Synergistic-v0 0.9\n"


@pytest.mark.parametrize(
    ("name", "env_id"),
    [
        ("coopetition_gym/SLCD-v0", "SLCD-v0"),
        ("coopetition_gym/hard.PublicGoods-v0", "hard/PublicGoods-v0"),
        ("coopetition_gym:hard/PublicGoods-v0", "hard/PublicGoods-v0"),
    ],
)
def test_an_id_from_gymnasiums_registry_works_wherever_an_id_does(name, env_id, tmp_path):
    (tmp_path / "scenario.yaml").write_text(f"base: {name}")
    assert cg.make(name).environment.id == cg.describe(tmp_path / "scenario.yaml")["id"] == env_id
    assert environment_class(name) is environment_class(env_id)
