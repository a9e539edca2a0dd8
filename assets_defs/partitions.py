"""One partition per background."""

import re
from urllib.parse import quote, unquote

import dagster as dg

from hoc_pipeline.planning.plan import Plan

PER_BACKGROUND = "background"
per_background = dg.DynamicPartitionsDefinition(name=PER_BACKGROUND)
# What Dagster refuses in a key or reads as a list or a range, and the escape character itself.
_FORBIDDEN = re.compile(r"[\x00-\x1f|,\[\]%]|\.(?=\.)")


def partition_key(background: str) -> str:
    return _FORBIDDEN.sub(lambda found: "%2E" if found[0] == "." else quote(found[0]), background)


def background_of(key: str) -> str:
    return unquote(key)


def sync_partitions(instance: dg.DagsterInstance, plan: Plan) -> None:
    wanted, known = set(map(partition_key, plan.backgrounds)), set(instance.get_dynamic_partitions(PER_BACKGROUND))
    instance.add_dynamic_partitions(PER_BACKGROUND, sorted(wanted - known))
    for key in known - wanted:
        instance.delete_dynamic_partition(PER_BACKGROUND, key)
