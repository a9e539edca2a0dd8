"""From the builder's stamps to Dagster's results: data versions, metadata and check verdicts."""

from collections.abc import Sequence

import dagster as dg

from assets_defs.metadata import asset_metadata
from assets_defs.partitions import background_of
from assets_defs.resources import WorkspaceResource, user_errors_as_failures
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.planning.units import Unit
from hoc_pipeline.running.builder import Builder
from hoc_pipeline.storage.stamps import digest, require_passed

_CHECK_NAME = "expectations"
_RESULT_COLUMNS = dg.TableSchema(
    [dg.TableColumn("expectation"), dg.TableColumn("passed", "bool"), dg.TableColumn("offenders")]
)


def expectations_of(asset: str, description: str) -> list[dg.AssetCheckSpec]:
    return [dg.AssetCheckSpec(_CHECK_NAME, asset=asset, blocking=True, description=description)]


def materialized(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """Brings the asset, or its partition, up to date. What is current is left alone."""
    builder, asset = workspace.builder, context.asset_key.to_user_string()
    background = background_of(context.partition_key) if context.has_partition_key else None
    units = builder.plan.of_asset(asset, background)
    with user_errors_as_failures():
        if background is not None and not builder.plan.of_asset("backgrounds", background):
            raise HocError(f"There is no background {background!r} any more. Reload the definitions.")
        builder.ensure(units)
        metadata = asset_metadata(builder, asset, units)
    checks = [_verdict(builder, units)] if context.selected_asset_check_keys else []
    fingerprints = sorted(unit.fingerprint for unit in units)
    version = fingerprints[0] if len(fingerprints) == 1 else digest(fingerprints)
    return dg.MaterializeResult(metadata=metadata, data_version=dg.DataVersion(version), check_results=checks)


def _verdict(builder: Builder, units: Sequence[Unit]) -> dg.AssetCheckResult:
    results = []
    for unit in (unit for unit in units if unit.stage.checked):
        stamp = builder.stamp(unit)
        results += stamp.summary["expectations"]
        with builder.problems.collect():
            require_passed(unit.output(builder.plan.workspace), stamp)
    failed = [result for result in results if not result["passed"]]
    rows = [
        dg.TableRecord({"expectation": r["expectation"], "passed": r["passed"], "offenders": ", ".join(r["offenders"])})
        for r in results
    ]
    return dg.AssetCheckResult(
        check_name=_CHECK_NAME,
        passed=not failed,
        description=f"{len(results) - len(failed)} of {len(results)} expectations met",
        metadata={
            "offending_ids": [offender for result in failed for offender in result["offenders"]],
            "results": dg.MetadataValue.table(rows, _RESULT_COLUMNS),
        },
    )
