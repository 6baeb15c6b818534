"""The thirteen published games in plain NumPy, written from their equations. It shares no code with the product."""

from types import SimpleNamespace

import numpy as np

APP_STORE = [[0, 0.3, 0.2], [0.8, 0, 0.15], [0.85, 0.1, 0]]
RATES = ("theta", "gamma", "up", "down", "mu", "delta", "xi", "kappa")
TEAM = (20, 0.65, 0.10, 0.25, 0.40, 0.02, 0.5, 1)
EXCHANGE = (20, 0.65, 0.10, 0.30, 0.60, 0.03, 0.5, 1)
# N, H, e, b, D, T₀, and then θ, γ, λ⁺, λ⁻, μ, δ, ξ and κ.
SETTINGS = {
    "TeamProduction": (4, 100, 50, 20, 0.55, 0.5, *TEAM),
    "LoyaltyTeam": (4, 100, 50, 20, 0.55, 0.5, *TEAM),
    "CoalitionFormation": (6, 150, 50, 20, 0.55, 0.5, *TEAM),
    "ApacheProject": (40, 60, 50, 20, 0.55, 0.5, *TEAM),
    "PublicGoods": (5, 100, 50, 20, 0.55, 0.5, *TEAM),
    "ReciprocalDilemma": (2, 100, 100, 30, 0.5, 0.5, *EXCHANGE),
    "GiftExchange": (2, 100, [100, 80], [30, 24], [[0, 0.4], [0.7, 0]], 0.5, *EXCHANGE),
    "IndirectReciprocity": (4, 150, 100, 30, 0.4, 0.5, *EXCHANGE),
    "GraduatedSanction": (6, 200, 100, 40, 0.35, 0.5, *EXCHANGE),
    "AppleAppStore": (3, 66, [100, 80, 60], [30, 24, 18], APP_STORE, 0.6, *EXCHANGE),
    "DynamicPartnerSelection": (6, 50, 100, 35, 0.4, 0.5, 18, 0.55, 0.12, 0.35, 0.60, 0.015, 0.45, 1.2),
    "CooperativeNegotiation": (2, 100, 100, 35, 0.55, 0.5, 20, 0.60, 0.12, 0.40, 0.65, 0.02, 0.55, 1.2),
    "SynergySearch": (2, 100, 100, 40, 0.5, 0.55, 20, None, 0.10, 0.30, 0.60, 0.03, 0.5, 1),
}
# ρ₀, η, κ_R, k, λ_R and ω.
RECIPROCITY = {
    "ReciprocalDilemma": (1.0, 1.0, 1.0, 5, 1.0, 0.6),
    "GiftExchange": (1.2, 1.5, 1.0, 3, 1.2, 0.8),
    "IndirectReciprocity": (0.8, 1.0, 1.0, 7, 1.5, 0.5),
    "GraduatedSanction": (0.6, 1.5, 0.8, 10, 1.8, 1.0),
    "AppleAppStore": (1.0, 1.2, 0.8, 4, 1.0, 0.8),
}


class Game:
    def __init__(self, name, reward_type, drawn_gamma=None):
        n, self.rounds, e, b, dependence, trust, *rates = SETTINGS[name]
        self.p = SimpleNamespace(**dict(zip(RATES, rates, strict=True)))
        self.p.gamma = self.p.gamma or drawn_gamma
        self.name, self.reward_type, self.n = name, reward_type, n
        self.e, self.b, self.D = np.ones(n) * e, np.ones(n) * b, (1 - np.eye(n)) * dependence
        self.T, self.R = np.where(np.eye(n), 1, trust), np.zeros((n, n))
        self.played, self.extras = [], []
        self.loyalty, self.members, self.outsiders, self.returns_to_coalition = np.full(n, 0.5), list(range(n)), {}, 0
        self.scores, self.agreement = np.zeros(n), None

    def step(self, action):
        """The observation and the rewards."""
        a = np.clip(action, 0, self.e)
        self.played.append(a)
        self.move_trust(a)
        rewards = self.own_rule(a, self.base_rewards(a))
        parts = (a, self.T, self.R, self.D, len(self.played), *self.extras)
        return np.concatenate([np.ravel(part) for part in parts]), rewards

    def move_trust(self, a):
        p, T, R = self.p, self.T, self.R
        s = np.tanh(p.kappa * (a - self.b))
        change = np.where(s > 0, p.up * s * np.maximum(0, 1 - R - T), p.down * s * T * (1 + p.xi * self.D))
        self.T = np.where(np.eye(self.n), 1, np.clip(T + change, 0, 1 - R))
        self.R = np.where(np.eye(self.n), 0, np.where(s < 0, R + p.mu * abs(s) * (1 - R), (1 - p.delta) * R))

    def base_rewards(self, a):
        synergy = np.exp(np.log(a).mean()) if a.min() > 1e-10 else 0
        payoffs = self.e - a + self.p.theta * np.log1p(a) + self.p.gamma * synergy / self.n
        utilities = payoffs + (np.minimum(self.T, 1 - self.R) * self.D) @ payoffs
        return {"private": payoffs, "integrated": utilities, "cooperative": np.full(self.n, utilities.mean())}[
            self.reward_type
        ]

    def own_rule(self, a, base):
        x = a / self.e
        if self.name == "TeamProduction":
            return np.where(x < 0.2, 0.9 * base, base)
        if self.name in ("LoyaltyTeam", "PublicGoods", "ApacheProject"):
            return base * self.effort_factors(x)
        if self.name == "CoalitionFormation":
            return base * self.effort_factors(x) * self.membership_factors(x)
        if self.name in RECIPROCITY:
            return base * self.reciprocity_factors(a)
        if self.name == "CooperativeNegotiation":
            return base - self.fines(a)
        if self.name == "DynamicPartnerSelection":
            self.extras, self.scores = [self.scores], 0.9 * self.scores + 0.1 * x
        return base

    def effort_factors(self, x):
        m = np.mean(self.played[-10:], axis=0) / self.e
        return np.where(x < 0.3, 0.5, 1) * np.where(m >= 0.6, 1 + 0.15 * m, 1) * (1.2 if x.min() >= 0.5 else 1)

    def membership_factors(self, x):
        t = len(self.played)
        self.loyalty = np.clip(self.loyalty + np.where(x >= 0.5, 0.02 * x, -0.05 * (0.5 - x)), 0, 1)
        for i in self.members.copy():
            if self.loyalty[i] < 0.15 and len(self.members) > 3:
                self.members.remove(i)
                self.outsiders[i] = t
        for i, left_in in self.outsiders.copy().items():
            if t - left_in >= 4 and self.loyalty[i] >= 0.4:
                del self.outsiders[i]
                self.members.append(i)
                self.returns_to_coalition += 1
        return np.array([1.1 if i in self.members else 0.5 for i in range(self.n)])

    def reciprocity_factors(self, a):
        rho, eta, kappa, k, weight, omega = RECIPROCITY[self.name]
        window = min(k, len(self.played) - 1)
        average = np.mean(self.played[-window:], axis=0) if window else 0
        effects = weight * (self.T * (1 + omega * self.D) * rho * self.D**eta) @ np.tanh(kappa * (a - average))
        return np.maximum(0.01, 1 + effects / self.e.mean())

    def fines(self, a):
        standing = self.agreement
        self.extras = [np.zeros(3)] if standing is None else [standing, 1]
        if abs(a[0] - a[1]) <= 10:
            self.agreement = a
        return 3 * abs(a - standing) if standing is not None and abs(a - standing).max() > 10 else 0
