import json
import struct
import subprocess
import sys
import tracemalloc
from dataclasses import asdict
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoc_pipeline.backgrounds.discovery import photo_in
from hoc_pipeline.backgrounds.edge_match import misregistration
from hoc_pipeline.backgrounds.intake import read_photo
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.pictures.images import encode_image, write_image
from hoc_pipeline.recordings.opening import open_recording
from hoc_pipeline.recordings.pairing import paired
from hoc_pipeline.recordings.photo_import import import_photo
from hoc_pipeline.storage.files import read_json, write_json
from tests.recordings.made_recordings import (
    COLOR,
    COLOR_FROM_DEPTH,
    COUNT,
    DEPTH,
    FRAMES,
    PERIOD_S,
    RAW_DEPTHS,
    START_S,
    BagMaker,
    compressed_depth,
    write_frames,
)

RGBS, DEPTHS = map(list, zip(*FRAMES, strict=True))
ALIGNED = "/camera/aligned_depth_to_color/image_raw"


def assert_same_frames(recording, reprojected=False, depth_m=1e-6, levels=0):
    shots = list(recording)
    assert len(shots) == COUNT
    for shot, (rgb, depth) in zip(shots, FRAMES, strict=True):
        frame = shot.read()
        assert frame.camera == COLOR and np.abs(frame.rgb.astype(int) - rgb).mean() <= levels
        if not recording.has_depth:
            assert frame.depth_m is None
        elif reprojected:  # exact but for outlines, and for what only the colour camera sees
            inner = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) == 0
            known = frame.depth_m > 0
            assert known.mean() > 0.97 and np.abs(frame.depth_m - depth / 1000)[inner & known].max() < 0.0011
        else:
            np.testing.assert_allclose(frame.depth_m, depth / 1000, atol=depth_m)
    if shots[0].time_s is not None:
        assert [shot.time_s for shot in shots] == pytest.approx(np.arange(COUNT) * PERIOD_S, abs=1e-3)
        assert recording.fps == pytest.approx(1 / PERIOD_S, rel=1e-3)


@pytest.mark.parametrize(
    "layout",
    [
        ("rgb/{}.png", "depth/{}.png", 1, "camera.json"),
        ("Color/color_{}9.png", "Depth/depth_{}9.png", 1, "camera_intrinsic.json"),
        ("000{}_color.png", "000{}_depth.png", 1, "intrinsics.json"),
        ("frame-{}.color.png", "frame-{}.depth.png", 1, "CAMERA.JSON"),
    ],
)
def test_folders(tmp_path, layout):
    assert_same_frames(open_recording(write_frames(tmp_path, *layout)))


def test_frames_come_in_counting_order(tmp_path):
    write_frames(tmp_path)
    for kind in ("rgb", "depth"):
        (tmp_path / kind / "2.png").rename(tmp_path / kind / "10.png")
        (tmp_path / kind / "1.png").rename(tmp_path / kind / "9.png")
    assert_same_frames(open_recording(tmp_path))


def test_a_bop_scene_has_a_camera_for_each_frame(tmp_path):
    write_frames(tmp_path, "rgb/{:06d}.png", "depth/{:06d}.png", 10, None)
    entries = {number: {"cam_K": COLOR.matrix.ravel().tolist(), "depth_scale": 0.1} for number in range(COUNT)}
    (tmp_path / "scene_camera.json").write_text(json.dumps(entries))
    assert_same_frames(open_recording(tmp_path))
    entries[1]["cam_K"][2] = 80  # a crop, as T-LESS has
    (tmp_path / "scene_camera.json").write_text(json.dumps(entries))
    assert [shot.read().camera.cx for shot in open_recording(tmp_path)] == [161, 80, 161]


def test_tum_lists_pair_by_time_and_have_their_own_unit(tmp_path):
    write_frames(tmp_path, "rgb/c{}.png", "depth/d{}.png", 5)
    for kind, late_s in (("rgb", 0), ("depth", -0.012)):
        lines = [
            f"{START_S + n * PERIOD_S + late_s:.6f} {kind}/{kind[0].replace('r', 'c')}{n}.png" for n in range(COUNT)
        ]
        lines += [f"{START_S + 9} rgb/unpaired.png"] * (kind == "rgb")
        (tmp_path / f"{kind}.txt").write_text("# file: 'rgbd_dataset_freiburg1_xyz.bag'\r\n" + "\r\n".join(lines))
    assert_same_frames(open_recording(tmp_path))
    (tmp_path / "rgb.txt").write_text("rgb/c0.png")
    with pytest.raises(HocError, match="line 1 is not a time"):
        open_recording(tmp_path)


@pytest.mark.parametrize(("ros", "mcap"), [(1, False), (2, False), (2, True)])
def test_bags_prefer_depth_that_is_aligned_already(tmp_path, ros, mcap):
    bag = BagMaker(ros).color().raw_depth()
    bag.images(ALIGNED, DEPTHS, "16UC1", late_s=0.004)
    bag.images("/camera/color/image_raw/compressed", [encode_image(rgb, ".jpg") for rgb in RGBS], "jpeg")
    bag.images("/camera/ir/image_raw", DEPTHS, "mono16")
    path = bag.write(tmp_path, mcap)
    assert_same_frames(open_recording(path))
    assert open_recording(tmp_path).source == path
    if ros == 2:
        assert_same_frames(open_recording(next(path.glob("run*"))))


@pytest.mark.parametrize(
    ("color", "depth"),
    [
        (("bgr8", [rgb[..., ::-1] for rgb in RGBS]), ("32FC1", [(depth / 1000).astype("f4") for depth in DEPTHS])),
        (
            ("bgra8", [cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA) for rgb in RGBS]),
            ("mono16", [d.astype(">u2") for d in DEPTHS]),
        ),
        (
            ("rgb8; png compressed bgr8", [encode_image(rgb, ".png") for rgb in RGBS]),
            ("16UC1; compressedDepth png", [compressed_depth(d) for d in DEPTHS]),
        ),
        (
            ("png", [encode_image(rgb, ".png") for rgb in RGBS]),
            ("32FC1; compressedDepth", [compressed_depth(d, True) for d in DEPTHS]),
        ),
    ],
)
def test_encodings(tmp_path, color, depth):
    bag = BagMaker(2)
    bag.images("/rgb/image_raw", color[1], color[0], padding=8)
    bag.images("/depth_to_rgb/image_raw", depth[1], depth[0], padding=8)
    bag.info("/rgb/camera_info", COLOR)
    assert_same_frames(open_recording(bag.write(tmp_path)), depth_m=2e-4)


@pytest.mark.parametrize("ros", [1, 2])
def test_depth_is_registered_through_tf(tmp_path, ros):
    bag = BagMaker(ros).color().raw_depth()
    bag.links()
    assert_same_frames(open_recording(bag.write(tmp_path)), reprojected=True)


def test_depth_is_registered_through_the_drivers_extrinsics(tmp_path):
    bag = BagMaker(2).color().raw_depth()
    parts = COLOR_FROM_DEPTH[:3, :3].T.ravel(), COLOR_FROM_DEPTH[:3, 3].copy()
    bag.add("/camera/extrinsics/depth_to_color", bag.make("realsense2_camera_msgs/Extrinsics", *parts))
    assert_same_frames(open_recording(bag.write(tmp_path)), reprojected=True)


def test_a_realsense_viewer_bag(tmp_path):
    """With an L515's unit, a clock for each sensor, and the field that the SDK appends to each image."""
    bag, depth, color = BagMaker(1), "/device_0/sensor_0/Depth_0", "/device_0/sensor_1/Color_0"
    bag.images(f"{color}/image/data", RGBS, "rgb8", "0", tail=struct.pack("<f", 0))
    bag.images(
        f"{depth}/image/data", [d * 4 for d in RAW_DEPTHS], "mono16", "0", clock_s=50, tail=struct.pack("<f", 0.00025)
    )
    bag.images("/device_0/sensor_0/Infrared_1/image/data", [rgb[..., 0] for rgb in RGBS], "8UC1", "0")
    bag.add("/device_0/sensor_0/option/Depth Units/value", bag.make("std_msgs/Float32", 0.00025))
    for stream, camera, pose in ((depth, DEPTH, np.eye(4)), (color, COLOR, COLOR_FROM_DEPTH)):
        bag.info(f"{stream}/info/camera_info", camera, model="Inverse Brown Conrady")
        bag.add(f"{stream}/tf/0", bag.transform(pose))
    assert_same_frames(open_recording(bag.write(tmp_path)), reprojected=True)


def test_a_rectified_topic_takes_the_projection_matrix(tmp_path):
    bag = BagMaker(2)
    bag.images("/camera/image_rect_color", RGBS, "rgb8")
    bag.info("/camera/camera_info", DEPTH, (-0.2, 0.1, 0, 0, 0), rectified=COLOR)
    assert_same_frames(open_recording(bag.write(tmp_path)))


def test_a_frame_without_depth_is_left_out_and_renames_none(tmp_path):
    bag = BagMaker(2).color()
    bag.images(ALIGNED, [DEPTHS[0], DEPTHS[1], None, DEPTHS[2]], "16UC1")
    bag.images("/camera/color/image_raw", [None] * 3 + RGBS[:1], "rgb8")
    assert [shot.name for shot in open_recording(bag.write(tmp_path))] == ["000000", "000001", "000003"]


def test_topics_that_are_missing_or_ambiguous_are_listed(tmp_path):
    path = BagMaker(2).color().color("/wrist/color/image_raw").raw_depth().write(tmp_path)
    listing = r"(?s:.*/camera/color/image_raw \(rgb8, 3 messages\).*/camera/depth/image_rect_raw.*/wrist/color)"
    with pytest.raises(HocError, match="2 colour topics. Choose with --color-topic" + listing):
        open_recording(path)
    with pytest.raises(HocError, match="no image topic /rgb" + listing):
        open_recording(path, color_topic="/rgb")
    with pytest.raises(HocError, match=r"not registered .* lacks the transform"):
        open_recording(path, color_topic="camera/color/image_raw")
    assert_same_frames(open_recording(path, color_topic="/wrist/color/image_raw", depth_topic="none"))


def test_a_bag_without_intrinsics_or_with_depth_from_another_time(tmp_path):
    bag = BagMaker(1)
    bag.images("/rgb", RGBS, "rgb8")
    bag.images("/depth", DEPTHS, "16UC1", late_s=0.5)
    path = bag.write(tmp_path)
    with pytest.raises(HocError, match="holds no intrinsics"):
        open_recording(path)
    (tmp_path / "run.json").write_text(json.dumps(asdict(COLOR)))
    with pytest.raises(HocError, match="no colour frame has depth from the same moment"):
        open_recording(path)


@pytest.mark.parametrize(("ros", "mcap"), [(1, False), (2, False), (2, True)])
def test_a_bag_cut_short(tmp_path, ros, mcap):
    path = BagMaker(ros).color().write(tmp_path, mcap)
    data = path if ros == 1 else next(path.glob("run*"))
    data.write_bytes(data.read_bytes()[: data.stat().st_size // 2])
    with pytest.raises(HocError, match="not a whole bag"):
        list(open_recording(path))


def test_memory_stays_flat(tmp_path):
    bag = BagMaker(2).color()
    bag.images("/camera/color/image_raw", [None] * COUNT + RGBS * 30, "rgb8")
    bag.images(ALIGNED, DEPTHS * 31, "16UC1")
    recording = open_recording(bag.write(tmp_path))
    tracemalloc.start()
    count = sum(shot.read().depth_m is not None for shot in recording)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 93 and peak < 10 * (RGBS[0].nbytes + DEPTHS[0].nbytes)


def write_video(path, codec="ffv1", pixels="bgr0", rotation=0):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, Fraction(25))
        images = [np.ascontiguousarray(np.rot90(rgb, -rotation // 90)) for rgb in RGBS]
        (stream.height, stream.width), stream.pix_fmt = images[0].shape[:2], pixels
        if rotation:
            stream.set_display_rotation(rotation)
        for frame in [*(av.VideoFrame.from_ndarray(image, "rgb24") for image in images), None]:
            container.mux(stream.encode(frame))
    (path.parent / "camera.json").write_text(json.dumps(asdict(COLOR)))
    return path


def test_plain_video(tmp_path):
    assert_same_frames(open_recording(write_video(tmp_path / "lossless.mkv")))
    assert_same_frames(open_recording(write_video(tmp_path / "Phone.MP4", "mpeg4", "yuv420p", rotation=90)), levels=3)
    with pytest.raises(HocError, match="holds 2 recordings"):
        open_recording(tmp_path)


def test_a_video_with_its_depth_in_a_folder(tmp_path):
    write_frames(tmp_path, "unused/{}.png")
    write_video(tmp_path / "rgb.mkv")
    assert open_recording(tmp_path).has_depth
    assert_same_frames(open_recording(tmp_path))


def test_a_file_that_is_no_video(tmp_path):
    write_video(tmp_path / "real.mkv")
    for content in ("", "ffconcat version 1.0\nfile real.mkv\n"):
        (tmp_path / "list.mp4").write_text(content)
        with pytest.raises(HocError, match=r"list\.mp4: not a video"):
            open_recording(tmp_path / "list.mp4")


def test_a_real_kinect_recording_is_registered_and_imports_as_a_photo(shared_data, tmp_path):
    source = shared_data / "formats" / "kinect" / "recording.mkv"
    (shot,) = open_recording(source)
    frame = shot.read()
    assert frame.camera.shape == (720, 1280) and frame.camera.cy == pytest.approx(0.5066176 * 960 - 120.5)
    assert (frame.depth_m > 0).mean() > 0.3 and misregistration(frame.rgb, frame.depth_m) is None
    photo = read_photo(photo_in(import_photo(source, tmp_path)), 1280)
    assert photo.camera == frame.camera and np.array_equal(photo.rgb, frame.rgb)
    np.testing.assert_allclose(photo.depth_m, frame.depth_m, atol=0.00051)


@pytest.mark.parametrize(
    ("scale", "depths", "message"), [(4, None, "unit looks wrong"), (1, RAW_DEPTHS, "not registered")]
)
def test_a_folder_whose_depth_does_not_belong_is_refused_at_once(tmp_path, scale, depths, message):
    with pytest.raises(HocError, match=message):
        open_recording(write_frames(tmp_path, scale=scale, depths=depths))


def test_an_imported_photo_keeps_the_users_word_that_its_depth_is_registered(tmp_path):
    source = write_frames(tmp_path / "desk", depths=RAW_DEPTHS)
    write_json(source / "camera.json", read_json(source / "camera.json") | {"depth_is_registered": True})
    assert read_photo(photo_in(import_photo(source, tmp_path / "backgrounds")), 640).camera == COLOR


def test_one_frame_out_of_register_does_not_condemn_a_video(tmp_path):
    assert open_recording(write_frames(tmp_path, depths=[RAW_DEPTHS[0], *DEPTHS[1:]])).count == COUNT


def test_importing_a_photo_takes_the_clearest_frame_and_replaces_nothing(tmp_path):
    source, photos = write_frames(tmp_path / "kitchen"), tmp_path / "backgrounds"
    for number in (0, 2):
        write_image(source / "rgb" / f"{number}.png", cv2.blur(RGBS[number], (5, 5)))
    photo = read_photo(photo_in(import_photo(source, photos)), 640)
    assert photo.name == "kitchen" and np.array_equal(photo.rgb, RGBS[1]) and photo.camera == COLOR
    last = read_photo(photo_in(import_photo(source, photos, "last", "002")), 640)
    np.testing.assert_allclose(last.depth_m, DEPTHS[2] / 1000, atol=1e-6)
    for name, frame, message in [
        ("KITCHEN", None, "is there already"),
        ("../out", None, "cannot be a folder's name"),
        ("starter_01", None, "kept for generated"),
        ("new", "7", "no frame 7. Its frames run from 0 to 2"),
    ]:
        with pytest.raises(HocError, match=message):
            import_photo(source, photos, name, frame)
    with pytest.raises(HocError, match="has no depth"):
        import_photo(write_video(tmp_path / "clip.mkv"), photos)
    assert sorted(path.name for path in photos.iterdir()) == ["kitchen", "last"]


TIMES = st.lists(st.integers(0, 3000), max_size=12, unique=True).map(lambda ms: [each / 1000 for each in sorted(ms)])


@given(TIMES, TIMES)
def test_pairs_are_the_nearest_in_time(colors, depths):
    pairs = {color: depth for _, color, depth in paired([(t, t) for t in colors], [(t, t) for t in depths])}
    for color in colors:
        gap_s = min((abs(color - depth) for depth in depths), default=9)
        assert color in pairs or gap_s > 0.02
        assert color not in pairs or abs(pairs[color] - color) == gap_s <= 0.1


def test_a_folder_needs_neither_library(tmp_path):
    program = (
        "import sys, pathlib; from hoc_pipeline.recordings.opening import open_recording\n"
        "open_recording(pathlib.Path(sys.argv[1])); assert not {'av', 'rosbags'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, write_frames(tmp_path)], check=True)
