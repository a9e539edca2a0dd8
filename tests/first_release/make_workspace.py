"""Makes workspace.tar.xz. Run it in a checkout of the first release: `PYTHONPATH=. python THIS_FILE`.

It holds generations 0 and 1 of a tiny workspace, less the reports, and checksums of the frames as that release read
them. The weights are rounded to a few values, so that they compress.
"""

import hashlib
import json
import shutil
import tarfile
import tempfile
from pathlib import Path

ARCHIVE = Path(__file__).with_name("workspace.tar.xz")
_ARRAYS = ("rgb", "depth", "sensor_depth", "object_mask", "hand_mask", "amodal_mask", "ignore_mask", "rotation", "size")


def frame_checksums(frames):
    return {
        frame.id: [frame.split, hashlib.sha256(b"".join(getattr(frame, a).tobytes() for a in _ARRAYS)).hexdigest()]
        for frame in frames
    }


def main():
    from hoc_pipeline.running.generations import make_next_generation

    from hoc_pipeline import open_dataset
    from hoc_pipeline.models import weights
    from tests.workspaces import add_box, add_photo, build, init_workspace

    write = weights.write_tensors
    weights.write_tensors = lambda path, tensors, header: write(
        path, {name: (t * 8).round() / 8 + 0.0 if t.dim() > 1 else t for name, t in tensors.items()}, header
    )
    values = {"backgrounds.starter": 1, "backgrounds.long_side": 256, "objects.generated_per_category": 1}
    values |= {"train.steps": 2, "train.batch": 4, "train.pretrained": "none", "seed": 5, "poses.max_height_m": 0.3}
    with tempfile.TemporaryDirectory() as folder:
        workspace = init_workspace(Path(folder), values=values)
        add_photo(workspace, "desk")
        add_box(workspace, "tea")
        workspace.splits_file.write_text("val: [gen_stem_00]\ntest: [tea]\n")
        build(workspace, "metric_tables")
        make_next_generation(workspace)
        build(workspace, "metric_tables")
        read = {name: frame_checksums(open_dataset(workspace.root / name)) for name in (".", "generations/0")}
        (workspace.root / "frames.json").write_text(json.dumps(read))
        for unwanted in (".git", ".hoc"):
            shutil.rmtree(workspace.root / unwanted)
        with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
            archive.add(workspace.root, ".", filter=lambda member: member.replace(mtime=0, deep=False))


if __name__ == "__main__":
    main()
