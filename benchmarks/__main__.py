"""Generation's speed and quality beside BlenderProc's BOP preset and CHOC's recipe. See docs/benchmarks.md."""

import math
import tempfile
from pathlib import Path

import click
import cv2
from threadpoolctl import threadpool_limits

from benchmarks.render_build import timed_build

# The paper's containers are about 0.75 to 1.3 m away. This limits the spot on the table that one is lifted from.
MAX_DISTANCE_M = 1.4
ON_TABLE_PER_HELD = 6 / 15  # the paper's mix
COUNT = click.IntRange(min=1)


@click.command(context_settings={"show_default": True})
@click.argument("photos", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--preset", default="paper", type=click.Choice(["paper", "standard"]), help="Whose kind of scenes.")
@click.option("--seed", default=0, type=click.IntRange(min=0), help="Use one that nothing was tuned on.")
@click.option("--starters", default=4, type=click.IntRange(min=0), help="Backgrounds; 0 leaves that row out.")
@click.option("--objects", default=4, type=click.IntRange(min=3), help="Generated containers of each category.")
@click.option("--per-grasp", default=5, type=COUNT, help="Frames for each starter, object and grasp.")
@click.option("--pairs", default=5, type=COUNT, help="Opaque frames, and as many transparent, whose PSNR is measured.")
@click.option("--baseline-pairs", default=2, type=COUNT, help="How many of those pairs the baselines render too.")
@click.option("--photo-per-grasp", default=1, type=COUNT, help="As --per-grasp, for PHOTOS.")
@click.option("--photo-pairs", default=1, type=COUNT, help="As --pairs and --baseline-pairs, for PHOTOS.")
@click.option("--reference-samples", default=512, type=COUNT, help="Samples of the renders that PSNR is against.")
@click.option("--workers", default=2, type=COUNT, help="Processes that render.")
def main(
    photos: Path | None,
    preset: str,
    seed: int,
    starters: int,
    objects: int,
    per_grasp: int,
    pairs: int,
    baseline_pairs: int,
    photo_per_grasp: int,
    photo_pairs: int,
    reference_samples: int,
    workers: int,
) -> None:
    """Prints Markdown. PHOTOS is a folder laid out as a workspace's inputs/backgrounds, and gets a table of its own."""

    def settings(starter: int, held: int) -> dict[str, object]:
        return {
            "seed": seed,
            "backgrounds.starter": starter,
            "objects.generated_per_category": objects,
            "split.val_per_category": 1,
            "split.test_per_category": 1,
            "poses.per_grasp": held,
            "poses.on_table": math.ceil(held * ON_TABLE_PER_HELD),
            **({"poses.max_distance_m": MAX_DISTANCE_M} if preset == "paper" else {}),
            "cluster.workers": workers,
        }

    with tempfile.TemporaryDirectory(prefix="hoc-benchmark-") as scratch:
        rows = []
        if starters:
            build = timed_build(Path(scratch) / "starters", preset, settings(starters, per_grasp), None)
            rows.append(("Starter scenes", build, pairs, baseline_pairs))
        if photos:
            build = timed_build(Path(scratch) / "photos", preset, settings(0, photo_per_grasp), photos)
            rows.append(("Real photos", build, photo_pairs, photo_pairs))

        # Only now: importing bpy changes the environment that the builds would inherit.
        from benchmarks.render_compare import compare

        cv2.setNumThreads(1)
        threadpool_limits(1)
        for title, build, scored, with_baselines in rows:
            click.echo(f"\n### {title}\n\n{compare(build, scored, with_baselines, reference_samples, seed)}")


if __name__ == "__main__":
    main()
