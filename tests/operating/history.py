"""What Dagster has recorded, to compare with what is on disk."""

import dagster as dg

from assets_defs.partitions import background_of, per_background
from assets_defs.records import DATA_VERSION, is_partitioned, latest, tags_of
from hoc_pipeline.planning.plan import plan_workspace
from hoc_pipeline.stages.graph import ASSETS
from hoc_pipeline.storage.stamps import digest, read_stamp


def last_event(instance):
    return max(record.storage_id for asset in ASSETS if (record := latest(instance, asset)))


def work_since(instance, storage_id):
    """What each materialization after that one says was done, by (asset, background). The last one counts."""
    found = {}
    for asset in ASSETS:
        since = dg.AssetRecordsFilter(dg.AssetKey(asset), after_storage_id=storage_id)
        for record in instance.fetch_materializations(since, limit=100, ascending=True).records:
            key = asset, record.partition_key and background_of(record.partition_key)
            work = record.asset_materialization.metadata["work"].value
            if key not in found or not work.startswith("skipped"):
                found[key] = work
    return found


def made_since(instance, storage_id):
    return {key for key, work in work_since(instance, storage_id).items() if "made" in work.split()}


def written(workspace):
    """When each output was written, with its asset and background."""
    units = plan_workspace(workspace).units.values()
    outputs = ((unit, unit.output) for unit in units)
    return {(unit.stage.asset, unit.background, path.stat().st_mtime_ns) for unit, path in outputs if path.exists()}


def rewritten(workspace, before):
    return {(asset, background) for asset, background, _ in written(workspace) - before}


def assert_versions_match_the_disk(instance, workspace):
    plan = plan_workspace(workspace)
    for asset in ASSETS:
        for background in plan.backgrounds if is_partitioned(asset) else [None]:
            if contents := [read_stamp(unit.output).content for unit in plan.of_asset(asset, background)]:
                recorded = tags_of(latest(instance, asset, background))[DATA_VERSION]
                assert recorded == (contents[0] if len(contents) == 1 else digest(contents)), (asset, background)


def failed_partitions(instance):
    keys, failed = instance.get_dynamic_partitions(per_background.name), {}
    for asset in filter(is_partitioned, ASSETS):
        for key, status in instance.get_status_by_partition(dg.AssetKey(asset), keys, per_background).items():
            if status and status.name == "FAILED":
                failed.setdefault(asset, set()).add(background_of(key))
    return failed


def check(instance, asset, name="up_to_date"):
    record = instance.get_latest_asset_check_evaluation_record(dg.AssetCheckKey(dg.AssetKey(asset), name))
    return record.evaluation if record and record.status.name != "PLANNED" else None


def shown_stale(instance):
    return {asset for asset in ASSETS if (evaluation := check(instance, asset)) and not evaluation.passed}
