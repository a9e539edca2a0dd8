"""The name under which the `ccm` stage still calls `evaluate_set`."""

from hoc_pipeline.evaluation.real.scoring import evaluate_set as evaluate_ccm

__all__ = ["evaluate_ccm"]
