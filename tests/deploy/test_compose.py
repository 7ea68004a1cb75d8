"""What can be read off compose.yaml. tests/containers runs it."""

from pathlib import Path

import yaml

from fetchward_worker.settings import Settings

SERVICES = yaml.safe_load((Path(__file__).parents[2] / "compose.yaml").read_text())["services"]


def test_every_setting_in_env_is_passed_to_those_that_read_it():
    def passed(service):
        variables = SERVICES[service]["environment"].items()
        return {name for name, value in variables if name.startswith("FETCHWARD_") and value is None}

    settings = {f"FETCHWARD_{key.upper()}" for key in Settings.__struct_fields__}
    assert passed("worker") == settings - {"FETCHWARD_TEAMS"}
    assert passed("serve") == settings - {"FETCHWARD_PROXY"}
