import numpy as np
import pyarrow as pa

from hoc_pipeline.sampling.scene import Forearm, Hold
from hoc_pipeline.sampling.store import load_scenes, save_scenes
from hoc_pipeline.storage.tables import write_table


def test_the_first_format_is_one_container_and_perhaps_a_forearm(tmp_path):
    pose = np.arange(16.0)
    columns = {
        "id": ["desk/my mug/table/0", "desk/my mug/left_top/0"],
        "grasp": [None, "left_top"],
        "camera_from_object": pa.array([pose, pose], pa.list_(pa.float64(), 16)),
        "turn_rad": [0.0, np.pi],
        "appearance_seed": [5, 2**62],
    }
    write_table(tmp_path / "poses.parquet", pa.table(columns), 1)
    alone, held = scenes = load_scenes(tmp_path / "poses.parquet")
    assert (alone.main.hold, alone.people, alone.appearance_seed) == (None, (), 5)
    assert (held.main.hold, held.people) == (Hold(0, "left_top", np.pi), (Forearm(2**62),))
    for scene in scenes:
        assert ([placed.object for placed in scene.containers], scene.things) == (["my mug"], ())
        assert np.array_equal(scene.main.camera_from_object, pose.reshape(4, 4))


def test_a_shard_may_have_no_scenes(tmp_path):
    save_scenes([], tmp_path / "poses.parquet")
    assert load_scenes(tmp_path / "poses.parquet") == []
