"""`hoc predict --track` and the ROS 2 example, on recordings of a red card that moves right at 0.25 m/s."""

import ast
import json
import runpy
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from rosbags.highlevel import AnyReader
from scipy.spatial.transform import Rotation

from hoc_pipeline.cli.predicting import predict
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.evaluation import predict_folder as command
from hoc_pipeline.evaluation.records import read_predictions
from hoc_pipeline.models.calibration import Calibration
from hoc_pipeline.models.inference import Predictor
from hoc_pipeline.pictures.video import writing_video
from tests.models.staged_videos import PRIORS_M, Body
from tests.recordings.made_recordings import CARDS, COLOR, COUNT, FRAMES, PERIOD_S, BagMaker, write_frames

EXAMPLE = Path(__file__).parents[2] / "examples" / "ros2"


class RedCards:
    """Takes the red card for a mug, so a wrong channel order, depth unit or camera gives a wrong answer."""

    prior_diagonals_m = PRIORS_M
    calibration = Calibration()

    def detect(self, rgb, depth_m, camera):
        red = (rgb[..., 0] > 180) & (rgb[..., 1] < 80) & (np.abs(depth_m - 0.9) < 0.1)
        return [Body(camera.backproject(depth_m)[red].mean(axis=0), symmetry_deg=360).detection(True, camera)]


@pytest.fixture(autouse=True)
def red_cards(monkeypatch):
    monkeypatch.setattr(command, "load_predictor", lambda _, **options: Predictor(RedCards(), **options))


def bag_in(folder, encoding="rgb8", depth_as=np.uint16, distortion=(0,) * 5):
    frames = [[_distorted(image, distortion) for image in frame] for frame in FRAMES]
    bag, is_float = BagMaker(2), np.dtype(depth_as).kind == "f"
    colors = [rgb[..., ::-1] if encoding == "bgr8" else rgb for rgb, _ in frames]
    bag.images("/color/image_raw", colors, encoding, padding=4)
    depths = [(depth / 1000 if is_float else depth).astype(depth_as) for _, depth in frames]
    bag.images("/aligned_depth_to_color/image_raw", depths, "32FC1" if is_float else "16UC1")
    for topic in ("/color", "/aligned_depth_to_color"):
        bag.info(f"{topic}/camera_info", COLOR, distortion)
    return bag.write(folder)


def _distorted(image, distortion):
    maps = cv2.initInverseRectificationMap(
        COLOR.matrix, np.array(distortion, float), np.eye(3), COLOR.matrix, COLOR.shape[::-1], cv2.CV_32FC1
    )
    return cv2.remap(image, *maps, cv2.INTER_NEAREST)


def video_frames(path):
    with av.open(path) as video:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in video.decode(video=0)]


def run(source, out, *options):
    return CliRunner().invoke(
        predict, [str(source), "--out", str(out), "--weights", __file__, *options], catch_exceptions=False
    )


def test_a_bag_gives_tracks_and_a_video_on_its_own_clock_as_its_frames_do_at_that_rate(tmp_path):
    assert "1 tracks" in run(bag_in(tmp_path), tmp_path / "a", "--track").output
    run(write_frames(tmp_path / "frames"), tmp_path / "b", "--track", "--fps", str(1 / PERIOD_S))
    from_bag, from_folder = (read_predictions(tmp_path / out / "predictions.jsonl") for out in "ab")
    assert [record.track for record in from_bag] == [1] * COUNT
    assert 0.05 < from_bag[-1].velocity[0] < 0.3
    np.testing.assert_allclose(from_bag[-1].velocity, from_folder[-1].velocity, atol=1e-4)
    times_s, pictures = zip(*video_frames(tmp_path / "a" / "overlay.mp4"), strict=True)
    np.testing.assert_allclose(times_s, np.arange(COUNT) * PERIOD_S, atol=1e-3)
    change = np.abs(pictures[0].astype(int) - FRAMES[0][0]).max(axis=2)
    assert np.median(change) < 8 < change[:120, :160].max() - 80  # the frame, with something drawn at the card


def test_a_real_sets_rate_is_taken_and_a_senseless_one_refused(tmp_path):
    frames = write_frames(tmp_path / "frames")
    (frames / "real.yaml").write_text("fps: 10")
    run(frames, tmp_path / "out", "--track")
    assert video_frames(tmp_path / "out" / "overlay.mp4")[-1][0] == pytest.approx(0.2)
    for options in (["--fps", "30"], ["--track", "--fps", "0"], ["--track", "--fps", "nan"]):
        assert "--fps goes with --track" in run(frames, tmp_path / "out", *options).output


def test_an_earlier_video_outlasts_a_failure_but_not_other_predictions_and_the_users_own_is_kept(tmp_path):
    frames, out, video = write_frames(tmp_path / "frames"), tmp_path / "out", tmp_path / "out" / "overlay.mp4"
    run(frames, out, "--track")
    before = {path: path.read_bytes() for path in out.rglob("*.*")}
    (frames / "rgb" / "2.png").write_bytes(b"not a picture")
    with pytest.raises(HocError, match=r"2\.png"):
        run(frames, out, "--track")
    assert {path: path.read_bytes() for path in out.rglob("*.*")} == before
    run(write_frames(frames), out)
    assert not video.exists()
    assert "track" not in (out / "predictions.jsonl").read_text()
    video.write_text("mine")
    run(frames, out)
    with pytest.raises(HocError, match="did not write"):
        run(frames, out, "--track")
    assert video.read_text() == "mine"


def test_a_video_takes_odd_sides_changing_sizes_and_repeated_times(tmp_path):
    with writing_video(tmp_path / "video", 29.97) as add:
        for time_s, side in ((0, 33), (0, 33), (0.5, 48), (0.4, 33)):
            add(np.full((side, side, 3), 90, np.uint8), time_s)
    assert [picture.shape for _, picture in video_frames(tmp_path / "video")] == [(34, 34, 3)] * 4


def handled(bag):
    """What the example makes of each frame's messages."""
    handle = runpy.run_path(str(EXAMPLE / "container_messages.py"))["tracked_containers"]
    messages, tracker = {}, Predictor(RedCards()).tracker()
    with AnyReader([bag]) as reader:
        for connection, _, data in reader.messages():
            messages.setdefault(connection.topic, []).append(reader.deserialize(data, connection.msgtype))
    pairs = zip(messages["/color/image_raw"], messages["/aligned_depth_to_color/image_raw"], strict=True)
    return [json.loads(json.dumps(handle(tracker, *pair, *messages["/color/camera_info"]))) for pair in pairs]


@pytest.mark.parametrize(
    "options", [{}, {"encoding": "bgr8", "depth_as": np.float32}, {"depth_as": ">u2", "distortion": (-0.3, 0, 0, 0, 0)}]
)
def test_the_ros_example_tracks_a_bags_messages(tmp_path, options):
    (first,), _, (last,) = handled(bag_in(tmp_path, **options))
    assert (first["track"], last["track"], last["category"], last["held"]) == (1, 1, "nonstem", False)
    np.testing.assert_allclose(first["translation"], CARDS[0][:3], atol=0.003)
    np.testing.assert_allclose(Rotation.from_quat(last["quaternion"]).as_matrix(), Body().rotation, atol=1e-4)
    assert 0.05 < last["velocity"][0] < 0.3


def test_the_ros_example_names_an_encoding_that_it_cannot_read_and_suits_python_3_10(tmp_path):
    with pytest.raises(ValueError, match="8UC3"):
        handled(bag_in(tmp_path, "8UC3"))
    for name in ("container_messages.py", "container_node.py"):
        ast.parse((EXAMPLE / name).read_text(), feature_version=(3, 10))
