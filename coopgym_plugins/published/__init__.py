"""The games behind the numbers that the model's authors published.

They have the rewards, the endings and the full observation of the authors' library at commit d2dffd5. Seven are our own
games under a second id. The other thirteen share the round in `shared_round.py`, and each adds a rule to it.
"""
