"""`policy.json` in the store: what the team has decided about it, as data that people edit and git merges."""

import json
import re
from pathlib import Path

from ..core.errors import UsageError
from .notes.folder import POLICY, Folder

Policy = dict[str, set[str]]
# Each list, and the form of its entries. A folder stands as a hash, since its path would be published.
LISTS = {"projects": ".+", "exclude": "[0-9a-f]{16}"}
# With this last in each list, every entry ends in a comma, so two sides' lines together are still JSON.
END = "(add entries above this line, one to a line, each with its comma)"


def read_policy(store: Path) -> Policy:
    """Return a store's policy. A faulty one is refused, since a run without it could publish something."""
    policy: Policy = {name: set() for name in LISTS}
    try:
        # As pairs, so that a list which a merge has doubled loses nothing.
        for name, entries in json.loads(Folder(store).read(POLICY) or "{}", object_pairs_hook=tuple):
            if name not in LISTS or not isinstance(entries, list):
                raise ValueError(f"{name!r} is not one of the lists {', '.join(LISTS)}")
            policy[name].update(entry for entry in entries if entry != END)
            if not all(re.fullmatch(LISTS[name], entry) for entry in policy[name]):
                raise ValueError("a project is given by its name, and a folder is excluded with COOKBOOK_EXCLUDE")
    except (ValueError, TypeError) as error:
        raise UsageError(f"{store / POLICY} could not be read: {error}") from error
    return policy


def policy_text(policy: Policy) -> str:
    """Return the file's text. Without the blank line, git would merge changes to two lists as one."""
    lists = {name: [*sorted(entries), END] for name, entries in policy.items()}
    return json.dumps(lists, indent=2, ensure_ascii=False).replace("],\n", "],\n\n") + "\n"
