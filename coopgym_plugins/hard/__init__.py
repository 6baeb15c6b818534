"""The hard suite: games with defaults that make their dilemmas strong."""
