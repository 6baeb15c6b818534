"""Games whose actions have vector and discrete parts. Each has a best choice that is known."""

from coopgym_core import PUBLIC, Field, environment_class, rule

PublicGoods, TrustDilemma = environment_class("PublicGoods-v0"), environment_class("TrustDilemma-v0")
BEST_MESSAGE, BEST_EFFORTS = 2, (0.25, 0.75)


@rule(Field("gifts", "What the row gives to the column.", "pair", low=0, high=10, action=True, seen=PUBLIC))
def give(game):
    """A gift leaves the giver's payoff and joins the receiver's."""
    for i in range(len(game.payoffs)):
        for j in range(len(game.payoffs)):
            game.payoffs[i] += game.gifts[j, i] - game.gifts[i, j]


@rule(Field("efforts", "The effort at each of two tasks.", "agent", length=2, low=0, high=1, action=True, seen=PUBLIC))
def work(game):
    """An effort costs more the further it is from the best one."""
    for i in range(len(game.payoffs)):
        for task in range(2):
            game.payoffs[i] -= 40 * (game.efforts[i, task] - BEST_EFFORTS[task]) ** 2


@rule(Field("message", "One of four words.", "agent", action=True, levels=4, noisy=False, seen=PUBLIC))
def speak(game):
    """One word earns its speaker 20."""
    for i in range(len(game.payoffs)):
        game.payoffs[i] += 20 * (game.message[i] == BEST_MESSAGE)


class Vectors(PublicGoods):
    """All parts are continuous. An action is the investment, two gifts and two efforts."""

    rules = PublicGoods.rules_with(give, work, after="payoffs")
    deterministic = True
    defaults = dict(n_agents=3, reward_type="private", punishment=0, max_steps=20)


class Mixed(Vectors):
    """A discrete part lies between continuous ones: the investment, two gifts, a message and two efforts."""

    rules = PublicGoods.rules_with(give, speak, work, after="payoffs")
    deterministic = True


@rule(when="both")
def pay_prisoners(game):
    """Action 1 cooperates. It costs oneself 1, and gives the other 3."""
    for i in range(2):
        game.payoffs[i] = 1 - game.actions[i] + 3 * game.actions[1 - i]


class Prisoners(TrustDilemma):
    """The only part is discrete."""

    rules = TrustDilemma.rules_with(pay_prisoners, instead_of="create_value")
    deterministic = True
    without = ("theta", "gamma", "beta", "value_spec", "alpha")
    defaults = dict(investment_levels=2, endowments=1, reward_type="private", collapse_threshold=0, max_steps=20)
