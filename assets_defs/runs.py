"""The runs of one build. Each stale asset is made in a run of its own, under the run that the user started.

So Dagster plans only what will be tried, and a failure stands on the asset and partition that failed and on no other.
"""

import os
import signal
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import groupby

import dagster as dg

from assets_defs.assets import stage_asset
from assets_defs.partitions import PER_BACKGROUND, partition_key
from assets_defs.records import is_partitioned
from hoc_pipeline.building.build import Build
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.machine.bars import progress_in_words
from hoc_pipeline.planning.plan import Unit

IN_PROCESS = {"hoc/in_process": "true"}
PART_OF = "hoc/part_of"
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_POLL_SECONDS, _PROGRESS_SECONDS = 1, 10
_CANCELLED = (dg.DagsterRunStatus.CANCELING, dg.DagsterRunStatus.CANCELED)


class Runs:
    """Starts the runs, and stands in for `WorkspaceResource` in them, so that they share its build."""

    def __init__(self, instance: dg.DagsterInstance, build: Build) -> None:
        self.instance, self.build = instance, build
        self.crash: Exception | None = None  # what Dagster would keep only as text
        self._open: list[str] = []  # the ids of the runs that are in a step, outermost first
        alive = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
        for run in instance.get_runs(dg.RunsFilter(statuses=alive, tags=IN_PROCESS)):
            instance.report_run_failed(run, "The build was killed.")  # as we hold the workspace's lock

    def open(self, context: dg.OpExecutionContext) -> "Runs":
        return self

    def make_upstream(self, units: Collection[Unit]) -> None:
        own = {unit.stage.asset for unit in units}
        for asset, group in groupby(self.build.plan.with_upstream(units), lambda unit: unit.stage.asset):
            if asset not in own:
                self.make(asset, list(group))

    def make(self, asset: str, units: list[Unit]) -> int:
        """Returns how many were stale. Failures are left in the build's `errors`."""
        stale = self.build.to_make(units)
        if stale and not is_partitioned(asset):
            self._run(asset, {})
        elif stale:
            wanted = {partition_key(str(unit.background)) for unit in stale}
            # A run takes a range of partitions. One with no output does not end it, as short runs leave workers idle.
            current = {partition_key(str(unit.background)) for unit in self.build.plan.of_asset(asset)} - wanted
            for _, group in groupby(self.instance.get_dynamic_partitions(PER_BACKGROUND), current.__contains__):
                if keys := [key for key in group if key in wanted]:
                    ends = {
                        "dagster/asset_partition_range_start": keys[0],
                        "dagster/asset_partition_range_end": keys[-1],
                    }
                    self._run(asset, ends if len(keys) > 1 else {"dagster/partition": keys[0]})
        return len(stale)

    @contextmanager
    def step(self, run_id: str) -> Iterator[None]:
        """Meanwhile, progress is logged to every open run, and cancelling one of them cancels all."""
        ended = threading.Event()
        self._open.append(run_id)
        if len(self._open) == 1:
            threading.Thread(target=self._watch, args=[ended], daemon=True).start()
        try:
            yield
        except (KeyboardInterrupt, dg.DagsterExecutionInterruptedError):
            ended.set()
            for run in self._open_runs():
                if run.status not in _CANCELLED:
                    self.instance.report_run_canceling(run)
            raise
        except (HocError, dg.Failure, dg.DagsterError):
            raise
        except Exception as error:
            self.crash = error
            raise
        finally:
            ended.set()
            self._open.pop()

    def _run(self, asset: str, tags: dict[str, str]) -> None:
        job = dg.define_asset_job(f"make_{asset}", dg.AssetSelection.assets(asset))
        assets = [stage_asset(self.build.plan.workspace, asset)]
        definitions = dg.Definitions(assets=assets, jobs=[job], resources={"workspace": self})
        lineage = {PART_OF: self._open[0]}
        self.instance.add_run_tags(self._open[0], lineage)  # so that the tag lists them all
        partition = tags.pop("dagster/partition", None)
        try:
            definitions.resolve_job_def(job.name).execute_in_process(
                QUIET, self.instance, partition, tags=tags | lineage | IN_PROCESS
            )
        except dg.DagsterExecutionInterruptedError:
            raise
        except (dg.Failure, dg.DagsterError):
            if not any(unit in self.build.errors for unit in self.build.plan.of_asset(asset)):
                raise

    def _open_runs(self) -> list[dg.DagsterRun]:
        return [run for run_id in list(self._open) if (run := self.instance.get_run_by_id(run_id))]

    def _watch(self, ended: threading.Event) -> None:
        """Dagster can interrupt only the runs that it launched itself. Of the others, it just changes the status."""
        said_at = time.monotonic()
        while not ended.wait(_POLL_SECONDS):
            runs = self._open_runs()
            cancelled = [run for run in runs if run.status in _CANCELLED]
            if cancelled and all(IN_PROCESS.items() <= run.tags.items() for run in cancelled) and not ended.is_set():
                os.kill(os.getpid(), signal.SIGINT)
                return
            if time.monotonic() - said_at > _PROGRESS_SECONDS and (progress := progress_in_words()):
                said_at = time.monotonic()
                for run in runs:
                    self.instance.report_engine_event(progress, run)
