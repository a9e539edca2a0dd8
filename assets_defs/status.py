"""Keeps what Dagster shows in step with the workspace, whoever changed it: an editor, `hoc train` or `dvc pull`."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence

import dagster as dg

from assets_defs.partitions import partition_key, per_background, sync_partitions
from assets_defs.records import (
    DATA_VERSION,
    History,
    Record,
    is_partitioned,
    source_assets,
    tags_of,
    upstream_of,
    version_of,
)
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.planning.plan import Plan, Unit, plan_workspace
from hoc_pipeline.planning.staleness import Verdict, check_plan
from hoc_pipeline.stages.graph import ASSETS
from hoc_pipeline.storage.files import read_json, write_json
from hoc_pipeline.storage.stamps import digest
from hoc_pipeline.storage.workspace import Workspace

UP_TO_DATE = "up_to_date"
_CURRENT = "Up to date"
_ROWS_SHOWN = 200
_COLUMNS = dg.TableSchema([dg.TableColumn("output"), dg.TableColumn("why")])


@dg.multi_asset_check(
    name=UP_TO_DATE,
    specs=[dg.AssetCheckSpec(UP_TO_DATE, asset=asset, description="What `hoc status` says of it.") for asset in ASSETS],
    can_subset=True,
)
def up_to_date(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
    plan = plan_workspace(Workspace.at("."))
    verdicts = check_plan(plan)
    for key in context.selected_asset_check_keys:
        yield _check(plan, verdicts, key.asset_key.to_user_string())


def show_workspace(
    instance: dg.DagsterInstance, workspace: Workspace, only: str | None = None, seconds: float = math.inf
) -> bool:
    try:
        plan = plan_workspace(workspace)
        return show_plan(instance, plan, check_plan(plan), only, seconds)
    except HocError as error:
        failure = dg.AssetCheckResult(passed=False, description=str(error))
        _report_checks(History(instance), dict.fromkeys(ASSETS, failure))
        return True


def show_plan(
    instance: dg.DagsterInstance,
    plan: Plan,
    verdicts: Mapping[Unit, Verdict],
    only: str | None = None,
    seconds: float = math.inf,
) -> bool:
    """`only` limits it to one background. Returns False if the time ran out before all was recorded."""
    deadline, backgrounds = time.monotonic() + seconds, [name for name in plan.backgrounds if only in (None, name)]
    current = {unit: verdict.stamp for unit, verdict in verdicts.items() if verdict.stamp and not verdict.reason}
    sync_partitions(instance, plan)
    history, checks = History(instance), {asset: _check(plan, verdicts, asset) for asset in ASSETS}
    _report_checks(history, checks)  # first, as the records may take more than one tick
    with _Compared(history, plan.workspace) as compared:
        _record_sources(history, plan, backgrounds, compared)
        for asset in ASSETS:
            failed, recorded = _failed(history, asset, backgrounds), False
            for background in backgrounds if is_partitioned(asset) else [None]:
                record = Record(plan, current, asset, background)
                if time.monotonic() > deadline:
                    return False
                reasons = _reasons(verdicts, record.units)
                state = [background in failed, reasons or record.data_version, version_of(asset)]
                if not compared.has_changed(asset, background, state, upstream_of(asset)):
                    continue
                is_current = not reasons and (record.units or history.latest(asset))
                if is_current and (background in failed or _record_is_outdated(history, record)):
                    history.record(record.materialization(history, None))
                    recorded = True
                if background is not None:
                    _report_partition(history, asset, background, reasons)
            if recorded:
                compared.forget_events(asset)
                _report_checks(history, {asset: checks[asset]})
    return True


class _Compared:
    """Each partition's state when it was last compared with Dagster's records, which takes a dozen queries."""

    def __init__(self, history: History, workspace: Workspace) -> None:
        self._history, self._path = history, workspace.state / "shown.json"
        self._shown: dict[str, str] = read_json(self._path) if self._path.exists() else {}
        self._events: dict[str, Mapping[str, int]] = {}

    def has_changed(self, asset: str, background: str | None, state: object, upstream: Sequence[str] = ()) -> bool:
        if background is None:
            return True
        key, partition = f"{asset}/{background}", partition_key(background)
        events = [self._last_event(name, partition) for name in (asset, *upstream)]
        before, self._shown[key] = self._shown.get(key), digest([state, events])
        return before != self._shown[key]

    def forget_events(self, asset: str) -> None:
        self._events.pop(asset, None)

    def __enter__(self) -> "_Compared":
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        if failure is None:
            write_json(self._path, self._shown)

    def _last_event(self, asset: str, partition: str) -> int | None:
        if not is_partitioned(asset):
            return last.storage_id if (last := self._history.latest(asset)) else None
        if asset not in self._events:
            key, kind = dg.AssetKey.from_user_string(asset), dg.DagsterEventType.ASSET_MATERIALIZATION
            self._events[asset] = self._history.instance.get_latest_storage_id_by_partition(key, kind)
        return self._events[asset].get(partition)


def _record_sources(history: History, plan: Plan, backgrounds: list[str], compared: _Compared) -> None:
    """A source's version covers what the stages take from it, so that Dagster marks its readers as unsynced."""
    taken: dict[tuple[str, str | None], set[tuple[str, str]]] = {}
    for unit in plan.units.values():
        for source, own in unit.by_source.items():
            taken.setdefault((source, unit.background if is_partitioned(source) else None), set()).update(own.items())
    for source in source_assets():
        for background in backgrounds if is_partitioned(source) else [None]:
            labels = sorted(taken.get((source, background), ()))
            has_changed = compared.has_changed(source, background, labels)
            if has_changed and tags_of(history.latest(source, background)).get(DATA_VERSION) != digest(labels):
                event = dg.AssetMaterialization(
                    dg.AssetKey.from_user_string(source),
                    "Seen in the workspace.",
                    {"holds": [f"{label.rpartition(':')[2]} = {value[:32]}" for label, value in labels[:_ROWS_SHOWN]]},
                    background and partition_key(background),
                    {DATA_VERSION: digest(labels)},
                )
                history.record(event)
        compared.forget_events(source)


def _record_is_outdated(history: History, record: Record) -> bool:
    """Whether Dagster's last record is of other bytes, or would have it call this current output unsynced."""
    if (last := history.latest(record.asset, record.background)) is None:
        return True
    tags = tags_of(last)
    # To Dagster, a whole asset depends on every partition. If one of those has other bytes, this has too, or is stale.
    whole = [f"/{other}" for other in upstream_of(record.asset) if record.background is None and is_partitioned(other)]
    wanted = record.tags(history).items()
    return any(tags.get(k) != value for k, value in wanted if "event_pointer" not in k and not k.endswith(tuple(whole)))


def _failed(history: History, asset: str, backgrounds: list[str]) -> set[str | None]:
    """What Dagster shows as failed. Undoing the edit makes it current again with no run."""
    instance, key = history.instance, dg.AssetKey(asset)
    if is_partitioned(asset):
        keys = {partition_key(name): name for name in backgrounds}
        statuses = instance.get_status_by_partition(key, list(keys), per_background) or {}
        return {keys[partition] for partition, status in statuses.items() if status and status.name == "FAILED"}
    last, run_id = history.latest(asset), history.last_run_ids.get(asset)
    if not last or not run_id or last.run_id == run_id:
        return set()
    run = instance.get_run_record_by_id(run_id)
    return {None} if run and run.dagster_run.is_failure and last.timestamp < (run.end_time or 0) else set()


def _reasons(verdicts: Mapping[Unit, Verdict], units: list[Unit]) -> dict[str, str]:
    return {unit.name or unit.stage.name: reason for unit in units if (reason := verdicts[unit].reason)}


def _check(plan: Plan, verdicts: Mapping[Unit, Verdict], asset: str) -> dg.AssetCheckResult:
    units = plan.of_asset(asset)
    reasons = _reasons(verdicts, units)
    rows = [dg.TableRecord({"output": name, "why": why}) for name, why in list(reasons.items())[:_ROWS_SHOWN]]
    partitions = sorted({unit.background for unit in units if unit.background and verdicts[unit].reason})
    metadata = {"stale": dg.MetadataValue.table(rows, _COLUMNS)} | ({"partitions": partitions} if partitions else {})
    stale = f"{len(reasons):,} of {len(units):,} out of date: {next(iter(reasons.values()), '')}"
    return dg.AssetCheckResult(
        passed=not reasons,
        asset_key=asset,
        check_name=UP_TO_DATE,
        severity=dg.AssetCheckSeverity.ERROR if any(unit.problems for unit in units) else dg.AssetCheckSeverity.WARN,
        description=stale if reasons else _CURRENT if units else "This workspace has nothing for it to make",
        metadata=metadata if reasons else {},
    )


def _report_checks(history: History, results: Mapping[str, dg.AssetCheckResult]) -> None:
    """By asset, unless Dagster shows just that already. It forgets a check's result at each materialization."""
    keys = {asset: dg.AssetCheckKey(dg.AssetKey(asset), UP_TO_DATE) for asset in results}
    executions = history.instance.event_log_storage.get_latest_asset_check_execution_by_key(list(keys.values()))
    for asset, result in results.items():
        last, made = executions.get(keys[asset]), history.latest(asset)
        shown = last.evaluation if last and last.status.name != "PLANNED" else None
        same = shown and (shown.description, shown.metadata) == (result.description, result.metadata)
        if not (last and same and (made is None or last.create_timestamp > made.timestamp)):
            fields = {name: getattr(result, name) for name in ("passed", "metadata", "severity", "description")}
            event = dg.AssetCheckEvaluation(keys[asset].asset_key, UP_TO_DATE, **fields)
            history.instance.report_runless_asset_event(event)


def _report_partition(history: History, asset: str, background: str, reasons: Mapping[str, str]) -> None:
    """Says on a partition's own page why it is out of date, and takes that back when it is no longer."""
    if (made := history.latest(asset, background)) is None:
        return
    instance, partition = history.instance, partition_key(background)
    since = dg.AssetRecordsFilter(dg.AssetKey(asset), asset_partitions=[partition], after_storage_id=made.storage_id)
    said = [record.asset_observation for record in instance.fetch_observations(since, limit=1).records]
    status = f"Out of date: {'; '.join(dict.fromkeys(reasons.values()))}"[:1000] if reasons else _CURRENT
    if status != next((observation.description for observation in said if observation), _CURRENT):
        instance.report_runless_asset_event(dg.AssetObservation(asset, status, {"status": status}, partition))
