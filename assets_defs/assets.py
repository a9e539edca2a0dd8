"""The asset graph. The work is in `hoc_pipeline.stages`; the planner decides what of it is needed."""

import dagster as dg

from assets_defs.partitions import per_background
from assets_defs.resources import WorkspaceResource
from assets_defs.results import expectations_of, materialized
from hoc_pipeline.running.session import publish_metrics


@dg.asset(partitions_def=per_background, group_name="scenes")
def backgrounds(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """One RGB-D photo, undistorted and at the working size: the user's own, or a synthetic starter scene."""
    return materialized(context, workspace)


@dg.asset(partitions_def=per_background, deps=[backgrounds], group_name="scenes")
def plane_normals(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """The surface that containers stand on: one plane, its free area and the things to ignore, per background."""
    return materialized(context, workspace)


@dg.asset(partitions_def=per_background, deps=[plane_normals], group_name="scenes")
def light_rigs(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """Each background's lights, from its lights.yaml or estimated from the photo, with its blur and grain."""
    return materialized(context, workspace)


@dg.asset(group_name="containers")
def objects(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """The user's meshes and the generated containers, upright and in metres. Only changed ones are redone."""
    return materialized(context, workspace)


@dg.asset(
    deps=[objects],
    group_name="containers",
    check_specs=expectations_of("grasp_sets", "Fitted grasps touch, oppose and hold, and go through nothing."),
)
def grasp_sets(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """Six grasps per object: top, bottom and natural, for each hand."""
    return materialized(context, workspace)


@dg.asset(partitions_def=per_background, deps=[plane_normals, grasp_sets], group_name="dataset")
def sampled_poses(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """One row per frame: a container on the table or in a hand, clear of the scene and in view."""
    return materialized(context, workspace)


@dg.asset(partitions_def=per_background, deps=[sampled_poses, light_rigs], group_name="dataset")
def render_shards(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """Rendered and labelled frames: one Parquet file, and one Dask task, per background and object."""
    return materialized(context, workspace)


@dg.asset(
    deps=[render_shards],
    group_name="dataset",
    check_specs=expectations_of("manifest", "The counts that params.yaml implies, valid poses, no empty masks."),
)
def manifest(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """One row per frame: its labels, and the shard that holds its pixels."""
    return materialized(context, workspace)


@dg.asset(deps=[manifest], group_name="dataset", check_specs=expectations_of("splits", "No object is in two splits."))
def splits(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """One row per frame: train, val or test, by its object's place in splits.yaml."""
    return materialized(context, workspace)


@dg.asset(deps=[splits], group_name="model")
def trained_weights(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """The weights that did best on the validation objects, as safetensors, and the loss curves."""
    return materialized(context, workspace)


@dg.asset(deps=[trained_weights], group_name="model")
def predictions(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """One pose record per container found in the test frames, for each depth input and solver."""
    return materialized(context, workspace)


@dg.asset(deps=[predictions], group_name="scores")
def metric_tables(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """Average precision per category on the unseen test objects. Also written to metrics.json."""
    result = materialized(context, workspace)
    publish_metrics(workspace.builder.plan)
    return result


@dg.asset(deps=[trained_weights], group_name="scores")
def ccm_metrics(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """Average precision on CCM's real videos. Empty unless `evaluate.ccm` names their folder."""
    return materialized(context, workspace)


@dg.asset(deps=[metric_tables], group_name="scores")
def report(context: dg.AssetExecutionContext, workspace: WorkspaceResource) -> dg.MaterializeResult:
    """One offline HTML page: gallery, distributions, checks, curves, scores, failures and the data card."""
    return materialized(context, workspace)
