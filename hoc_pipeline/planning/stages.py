"""The stages, in an order in which they can run, and the Dagster asset that each belongs to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    name: str
    asset: str
    maker: str  # "module:function" under `hoc_pipeline.stages`; named, not imported, to keep planning quick
    version: int  # raise it when the same inputs would give another output
    seconds: float  # a guess at one core's time for one piece of work, until this machine has been timed
    on_workers: bool = False
    per_background: bool = False
    checked: bool = False  # its stamp holds the results of an expectation suite


_SCENE = {"on_workers": True, "per_background": True}
STAGES = {
    stage.name: stage
    for stage in (
        Stage("objects", "objects", "objects:make_object", 1, 0.5, on_workers=True),
        Stage("grasps", "grasp_sets", "objects:make_grasps", 1, 3, on_workers=True),
        Stage("backgrounds", "backgrounds", "backgrounds:make_background", 1, 4, **_SCENE),
        Stage("surfaces", "plane_normals", "backgrounds:make_surface", 1, 1, **_SCENE),
        Stage("lights", "light_rigs", "backgrounds:make_lights", 1, 0.5, **_SCENE),
        Stage("grasp_quality", "grasp_sets", "checked:make_grasp_quality", 1, 4, checked=True),
        Stage("poses", "sampled_poses", "poses:make_poses", 1, 0.003, **_SCENE),
        Stage("renders", "render_shards", "renders:make_shard", 1, 0.25, **_SCENE),
        Stage("manifest", "manifest", "checked:make_manifest", 1, 2, checked=True),
        Stage("splits", "splits", "checked:make_splits", 1, 1, checked=True),
        Stage("model", "trained_weights", "learning:make_model", 1, 0.35),
        Stage("predictions", "predictions", "learning:make_predictions", 1, 0.15),
        Stage("evaluation", "metric_tables", "learning:make_evaluation", 1, 5),
        Stage("ccm", "ccm_metrics", "learning:make_ccm", 1, 600),
        Stage("report", "report", "report:make_report", 1, 8),
    )
}
ASSETS = tuple(dict.fromkeys(stage.asset for stage in STAGES.values()))
TARGETS = {
    **{asset: (asset,) for asset in ASSETS},
    "dataset": ("splits",),
    "train": ("trained_weights",),
    "evaluate": ("report", "ccm_metrics"),
}
