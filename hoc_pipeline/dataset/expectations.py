"""Running Great Expectations on a table, with no project folder and no telemetry."""

import os
from collections.abc import Mapping
from functools import cache
from typing import Any

import pandas as pd

os.environ["GX_ANALYTICS_ENABLED"] = "false"

import great_expectations as gx
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.expectations.expectation import ColumnMapExpectation

_OFFENDERS_SHOWN = 20
Result = dict[str, Any]  # expectation (in words), passed, offenders (some ids), offender_count


def run_suite(table: pd.DataFrame, suite: Mapping[str, ColumnMapExpectation]) -> list[Result]:
    """`table` has an `id` column; `suite` maps each claim, in words, to the expectation that tests it.

    Most expectations hold of no rows, but with nothing to check, nothing has been shown.
    """
    if table.empty:
        return [_result(claim, False, ["there is nothing to check"], 1) for claim in suite]
    table = table.reset_index(drop=True)
    detail = {"result_format": "SUMMARY", "partial_unexpected_count": _OFFENDERS_SHOWN}

    results = []
    for claim, expectation in suite.items():
        # One column alone, as all that a batch holds is hashed each time that it is validated.
        batch = _batches().get_batch({"dataframe": _widened(table[[expectation.column]])})
        outcome = batch.validate(expectation, result_format=detail)
        rows = outcome.result.get("partial_unexpected_index_list") or []
        offenders = table["id"].iloc[rows].tolist()
        if not outcome.success and not offenders:
            offenders = [f"found {outcome.result.get('observed_value', outcome.exception_info)}"]
        count = outcome.result.get("unexpected_count") or len(offenders)
        results.append(_result(claim, bool(outcome.success), offenders, int(count)))
    return results


def _widened(table: pd.DataFrame) -> pd.DataFrame:
    """Great Expectations compares 64-bit numbers as arrays, and narrower ones one by one."""
    return table.astype({name: f"{kind.kind}8" for name, kind in table.dtypes.items() if kind.kind in "if"})


@cache
def _batches() -> Any:
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    return (
        context.data_sources.add_pandas("hoc").add_dataframe_asset("table").add_batch_definition_whole_dataframe("all")
    )


def _result(claim: str, passed: bool, offenders: list[str], count: int) -> Result:
    return {"expectation": claim, "passed": passed, "offenders": offenders, "offender_count": count}
