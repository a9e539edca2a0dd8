"""What Dagster is told of an output: its versions, what was done, a preview, figures and the verdict of its checks."""

import base64
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import dagster as dg

from assets_defs.partitions import background_of, partition_key
from assets_defs.report_server import page_url
from hoc_pipeline.building.build import Build
from hoc_pipeline.pictures.images import encode_image
from hoc_pipeline.planning.plan import Plan, Unit, params_source
from hoc_pipeline.stages.graph import ASSETS, STAGES
from hoc_pipeline.storage.stamps import Stamp, digest

DATA_VERSION = "dagster/data_version"
_RESULT_COLUMNS = dg.TableSchema(
    [dg.TableColumn("expectation"), dg.TableColumn("passed", "bool"), dg.TableColumn("offenders")]
)


@dataclass(frozen=True)
class SourceAsset:
    description: str
    partitioned: bool


@cache
def source_assets() -> dict[str, SourceAsset]:
    """A source is partitioned if only stages with one output per background read it."""
    found = {
        params_source(key): SourceAsset(f"`{key.partition('.')[0]}` in params.yaml.", False)
        for stage in STAGES.values()
        for key in stage.params
    }
    for source in (source for stage in STAGES.values() for source in stage.reads):
        readers = [stage for stage in STAGES.values() if source in stage.reads]
        found[source.asset] = SourceAsset(source.description, all(r.per.parts == ("background",) for r in readers))
    return found


def upstream_of(asset: str) -> list[str]:
    names = set()
    for stage in ASSETS[asset]:
        names |= {other.asset for other in (*stage.needs, *stage.after)} | {source.asset for source in stage.reads}
        names |= set(map(params_source, stage.params))
    return sorted(names - {asset})


def version_of(asset: str) -> str:
    return ".".join(str(stage.version) for stage in ASSETS[asset])


def is_partitioned(asset: str) -> bool:
    return ASSETS[asset][0].per.partitioned if asset in ASSETS else source_assets()[asset].partitioned


def latest(instance: dg.DagsterInstance, asset: str, background: str | None = None) -> dg.EventLogRecord | None:
    partitions = None if background is None else [partition_key(background)]
    wanted = dg.AssetRecordsFilter(dg.AssetKey.from_user_string(asset), asset_partitions=partitions)
    return next(iter(instance.fetch_materializations(wanted, limit=1).records), None)


class History:
    """Dagster's records, each fetched once, as a query takes several milliseconds. It sees only its own writes."""

    def __init__(self, instance: dg.DagsterInstance) -> None:
        self.instance = instance
        keys = [dg.AssetKey.from_user_string(asset) for asset in (*source_assets(), *ASSETS)]
        entries = {record.asset_entry.asset_key: record.asset_entry for record in instance.get_asset_records(keys)}
        self.last_run_ids = {key.to_user_string(): entry.last_run_id for key, entry in entries.items()}
        self._latest: dict[tuple[str, str | None], dg.EventLogRecord | None] = {
            (key.to_user_string(), None): entries[key].last_materialization_record if key in entries else None
            for key in keys
        }

    def latest(self, asset: str, background: str | None = None) -> dg.EventLogRecord | None:
        if (asset, background) not in self._latest:
            self._latest[asset, background] = latest(self.instance, asset, background)
        return self._latest[asset, background]

    def record(self, event: dg.AssetMaterialization) -> None:
        """Outside any run."""
        self.instance.report_runless_asset_event(event)
        for background in (None, event.partition and background_of(event.partition)):
            self._latest.pop((event.asset_key.to_user_string(), background), None)


def tags_of(record: dg.EventLogRecord | None) -> Mapping[str, str]:
    return (record and record.asset_materialization and record.asset_materialization.tags) or {}


@dataclass(frozen=True)
class Record:
    """An asset, or one partition of it, whose outputs are all current."""

    plan: Plan
    stamps: Mapping[Unit, Stamp]
    asset: str
    background: str | None

    @cached_property
    def units(self) -> list[Unit]:
        return self.plan.of_asset(self.asset, self.background)

    @cached_property
    def data_version(self) -> str:
        contents = [self.stamps[unit].content for unit in self.units]
        return contents[0] if len(contents) == 1 else digest(contents)

    def tags(self, history: History) -> dict[str, str]:
        """Dagster's provenance. It would take that as a step begins, but a step may first have its upstream made."""
        tags = {DATA_VERSION: self.data_version, "dagster/code_version": version_of(self.asset)}
        for other in upstream_of(self.asset):
            seen = history.latest(other, self.background if is_partitioned(other) else None)
            tags[f"dagster/input_data_version/{other}"] = tags_of(seen).get(DATA_VERSION, "INITIAL")
            tags[f"dagster/input_event_pointer/{other}"] = str(seen.storage_id) if seen else "NULL"
        return tags | {"dagster/data_version_is_user_provided": "true"}

    def result(self, history: History, build: Build) -> dg.MaterializeResult:
        version = dg.DataVersion(self.data_version)
        return dg.MaterializeResult(metadata=self._metadata(build), data_version=version, tags=self.tags(history))

    def materialization(self, history: History, build: Build | None) -> dg.AssetMaterialization:
        metadata = self._metadata(build)
        partition = self.background and partition_key(self.background)
        return dg.AssetMaterialization(self.asset, metadata["work"], metadata, partition, self.tags(history))

    def _metadata(self, build: Build | None) -> dict[str, Any]:
        workspace, stamps = self.plan.workspace, {unit: self.stamps[unit] for unit in self.units}
        metadata: dict[str, Any] = {"work": self._work(build)}
        if not self.units:
            return metadata
        paths = (unit.output / name for unit, stamp in stamps.items() for name in stamp.files)
        metadata["made_at"] = dg.MetadataValue.timestamp(max((path.stat().st_mtime for path in paths), default=0.0))
        for stage in ASSETS[self.asset]:
            if stage.page:
                metadata["open"] = dg.MetadataValue.url(page_url(workspace, stage))
            if stage.preview and not any(stamp.failed_expectations for stamp in stamps.values()):
                preview = stage.preview(workspace, [unit.name for unit in self.units if unit.stage is stage])
                picture = b"" if preview.picture is None else base64.b64encode(encode_image(preview.picture, ".jpg"))
                image = f"![preview](data:image/jpeg;base64,{picture.decode()})\n\n" if picture else ""
                metadata |= {"preview": dg.MetadataValue.md(image + preview.legend), **preview.figures}
        if len(self.units) == 1:
            metadata["path"] = dg.MetadataValue.path(self.units[0].output)
        seconds = [build.made[unit] for unit in self.units if build and unit in build.made]
        counts = {"outputs": len(self.units), "made_now": len(seconds), "seconds": round(sum(seconds, 0.0), 2)}
        return metadata | _facts(stamps) | counts

    def _work(self, build: Build | None) -> str:
        if build is None:
            return "skipped: found up to date on disk"
        done = Counter(
            "made" if unit in build.made else "brought back" if unit in build.restored else "skipped: up to date"
            for unit in self.units
        )
        if len(done) > 1:
            return ", ".join(f"{count} {what}" for what, count in sorted(done.items()))
        return next(iter(done), "skipped: this workspace has nothing for it to make")


def expectations_of(name: str, stamps: Sequence[Stamp]) -> dg.AssetCheckResult:
    """With nothing to check it fails, but holds nothing up."""
    results = [result for stamp in stamps for result in stamp.summary.get("expectations", ())]
    failed = [result for result in results if not result["passed"]]
    rows = [
        dg.TableRecord({"expectation": r["expectation"], "passed": r["passed"], "offenders": ", ".join(r["offenders"])})
        for r in results
    ]
    return dg.AssetCheckResult(
        check_name=name,
        passed=bool(results) and not failed,
        severity=dg.AssetCheckSeverity.ERROR if stamps else dg.AssetCheckSeverity.WARN,
        description=f"{len(results) - len(failed)} of {len(results)} expectations met"
        if results
        else "Nothing to check",
        metadata={
            "offending_ids": [offender for result in failed for offender in result["offenders"]],
            "results": dg.MetadataValue.table(rows, _RESULT_COLUMNS),
        },
    )


def _facts(stamps: Mapping[Unit, Stamp]) -> dict[str, Any]:
    """A lone output's summary as it is; for many, their whole numbers and flags added up."""
    facts: dict[str, Any] = {}
    totals: Counter[str] = Counter()
    for unit, stamp in stamps.items():
        if len(stamps) == 1 or not unit.name:
            facts |= {key: value for key, value in stamp.summary.items() if key not in ("expectations", "notes")}
        else:
            totals.update({key: int(value) for key, value in stamp.summary.items() if isinstance(value, int)})
    notes = [f"{unit.name}: {note}" for unit, stamp in stamps.items() for note in stamp.summary.get("notes", ())]
    return facts | dict(totals) | ({"notes": notes} if notes else {})
