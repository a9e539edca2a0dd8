"""Generation's speed and quality beside BlenderProc's BOP preset. See docs/benchmarks.md."""

import tempfile
from pathlib import Path

import click
import cv2
from threadpoolctl import threadpool_limits

from benchmarks.render_build import timed_build

COUNT = click.IntRange(min=1)
# A few whole shards of each preset.
_SMALLER = {
    "standard": {"backgrounds.starter": 4, "objects.generated_per_category": 4},
    "paper": {"backgrounds.starter": 4, "objects.generated_per_category": 3, "backgrounds.per_object": 1},
}


@click.command(context_settings={"show_default": True})
@click.argument("photos", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--preset", default="standard", type=click.Choice(list(_SMALLER)), help="Whose scenes.")
@click.option("--seed", default=0, type=click.IntRange(min=0), help="Use one that nothing was tuned on.")
@click.option("--scored", default=20, type=COUNT, help="Frames for each PSNR.")
@click.option("--timed", default=6, type=COUNT, help="Frames that the BOP preset and `high` render whole.")
@click.option("--reference-samples", default=384, type=COUNT, help="Samples of the renders that PSNR is against.")
@click.option("--workers", default=1, type=COUNT, help="Processes that render.")
def main(
    photos: Path | None, preset: str, seed: int, scored: int, timed: int, reference_samples: int, workers: int
) -> None:
    """Prints Markdown. PHOTOS, laid out as a workspace's inputs/backgrounds, take the place of the starter scenes."""
    settings = _SMALLER[preset] | {"seed": seed, "cluster.workers": workers, "clips.count": 0}
    settings |= {"split.val_per_category": 1, "split.test_per_category": 1}
    settings |= {"backgrounds.starter": 0} if photos else {}
    with tempfile.TemporaryDirectory(prefix="hoc-benchmark-") as scratch:
        build = timed_build(Path(scratch), preset, settings, photos)

        # Only now: importing bpy changes the environment that the build would inherit.
        from benchmarks.render_compare import report

        cv2.setNumThreads(1)
        threadpool_limits(1)
        for paragraph in report(build, scored, timed, reference_samples, seed):
            click.echo(f"{paragraph}\n")


if __name__ == "__main__":
    main()
