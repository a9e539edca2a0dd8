"""The asset graph, from the stages' declarations."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import dagster as dg

from assets_defs.partitions import background_of, per_background
from assets_defs.records import History, Record, expectations_of, is_partitioned, source_assets, upstream_of, version_of
from assets_defs.report_server import page_url
from hoc_pipeline.building.session import publish_metrics
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.graph.inventory import MAX_PAIRS
from hoc_pipeline.stages.graph import ASSETS
from hoc_pipeline.storage.workspace import Workspace

if TYPE_CHECKING:
    from assets_defs.runs import Runs

EXPECTATIONS = "expectations"
warnings.filterwarnings("ignore", "Parameter `backfill_policy`", dg.BetaWarning)  # nothing that a user can act on


@contextmanager
def user_errors_as_failures() -> Iterator[None]:
    """Puts our message at the top of the run's log, where the stack trace would be."""
    try:
        yield
    except HocError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


def source_specs() -> list[dg.AssetSpec]:
    return [
        dg.AssetSpec(
            dg.AssetKey.from_user_string(name),
            description=source.description,
            group_name="params" if name.startswith("params/") else "inputs",
            partitions_def=per_background if source.partitioned else None,
        )
        for name, source in source_assets().items()
    ]


def stage_asset(workspace: Workspace, name: str) -> dg.AssetsDefinition:
    stages, partitioned = ASSETS[name], is_partitioned(name)
    checks = [stage.check for stage in stages if stage.check]
    links = [f"[Open it]({page_url(workspace, stage)})" for stage in stages if stage.page]

    @dg.asset(
        name=name,
        description=" ".join([*links, *(stage.description for stage in stages)]),
        group_name=stages[0].group,
        partitions_def=per_background if partitioned else None,
        # A backfill takes all of an asset's partitions in one run. Dagster would join assets with equal policies in
        # that run, and skip all but the first, as a range's partitions are recorded one by one and not as a result.
        backfill_policy=dg.BackfillPolicy.multi_run(MAX_PAIRS + list(ASSETS).index(name)) if partitioned else None,
        deps=[dg.AssetKey.from_user_string(other) for other in upstream_of(name)],
        code_version=version_of(name),
        check_specs=[dg.AssetCheckSpec(EXPECTATIONS, asset=name, blocking=True, description=text) for text in checks],
        required_resource_keys={"workspace"},
        output_required=False,
    )
    def asset(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
        with user_errors_as_failures():
            runs: Runs = context.resources.workspace.open(context.op_execution_context)
            with runs.step(context.run.run_id):
                yield from _materialize(context, runs, name)

    return asset


def _materialize(
    context: dg.AssetExecutionContext, runs: "Runs", asset: str
) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
    """Records the asset, or each of the run's partitions of it, once all of its outputs are current."""
    build, plan = runs.build, runs.build.plan
    backgrounds = [background_of(key) for key in context.partition_keys] if is_partitioned(asset) else [None]
    if gone := [name for name in backgrounds if name is not None and name not in plan.backgrounds]:
        raise HocError(f"There is no background {gone[0]!r} to make any more.")
    units = [unit for background in backgrounds for unit in plan.of_asset(asset, background)]
    runs.make_upstream(units)
    history = History(context.instance)

    ended = build.make(sorted(units, key=lambda unit: ASSETS[asset].index(unit.stage)))
    for background in backgrounds:
        own = plan.of_asset(asset, background)
        while not all(unit in build.stamps or unit in build.errors for unit in own) and next(ended, None):
            pass
        if all(unit in build.stamps for unit in own):
            record = Record(plan, build.stamps, asset, background)
            if len(backgrounds) > 1:  # one result would give every partition the same version
                context.log_event(record.materialization(history, build))
            else:
                publish_metrics(build)
                yield record.result(history, build)
    for _ in ended:
        pass
    if context.selected_asset_check_keys and all(unit in build.stamps for unit in units):
        yield expectations_of(EXPECTATIONS, [build.stamps[unit] for unit in units])
    build.require(units)
