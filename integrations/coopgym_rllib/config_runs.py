from coopgym_rllib.config_file import run_config

__all__ = ["run_config"]
