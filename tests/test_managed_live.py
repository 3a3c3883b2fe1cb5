"""The checks of `make live`, against the fake: they must at least run, and leave nothing behind."""

import re

import pytest

from tests import live
from tests.fake import Platform


def answer(system, prompt, schema):
    if "command" in (schema or {}).get("properties", {}):
        return {"command": "done" if "Exit code" in prompt else "make test"}
    return {"word": re.search(r"code word is (\w+)", prompt)[1]}


@pytest.mark.parametrize("check", [check for check in live.CHECKS if check is not live.sql_agent])
def test_managed_live_check_passes_on_the_fake(check):
    platform = Platform(answer)
    check(platform.client())
    assert not platform.leftovers() and not platform.stores
