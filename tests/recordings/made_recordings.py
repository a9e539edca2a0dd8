"""One short scene, seen by a colour and a depth camera, and written as each kind of recording."""

import json
import struct
from dataclasses import asdict, dataclass
from functools import cache

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import invert_pose, pose_matrix
from hoc_pipeline.pictures.images import encode_image, write_image

COLOR = Camera(300.0, 302.0, 161.0, 118.0, 320, 240)
DEPTH = Camera(190.0, 190.0, 158.0, 121.0, 320, 240)
COLOR_FROM_DEPTH = pose_matrix(Rotation.from_rotvec([0.02, -0.03, 0.01]).as_matrix(), np.array([0.04, 0.003, 0.002]))
COUNT, START_S, PERIOD_S = 3, 1_700_000_000, 0.04
# Cards that face the colour camera, before a wall: x, y, z and colour.
CARDS = [
    (-0.25, -0.15, 0.9, (220, 40, 40)),
    (0.2, 0.12, 0.7, (30, 30, 160)),
    (0.2, -0.2, 1.0, (10, 10, 10)),
    (-0.2, 0.2, 0.8, (250, 250, 90)),
]


def seen(camera, number=0, color_from_camera=None):
    """(H, W, 3) uint8 and (H, W) uint16 millimetres, exactly as that camera sees frame `number`."""
    pose = np.eye(4) if color_from_camera is None else color_from_camera
    rays, origin = camera.rays() @ pose[:3, :3].T, pose[:3, 3]
    rgb, depth_m = np.full((*camera.shape, 3), (120, 150, 120), np.uint8), (1.3 - origin[2]) / rays[..., 2]
    for x, y, z, color in CARDS:
        reach_m = (z - origin[2]) / rays[..., 2]
        on = (np.abs(origin[:2] + rays[..., :2] * reach_m[..., None] - (x + 0.01 * number, y)) < 0.08).all(axis=-1)
        rgb[on], depth_m[on] = color, reach_m[on]
    return rgb, np.rint(depth_m * 1000).astype(np.uint16)


FRAMES = [seen(COLOR, number) for number in range(COUNT)]
RAW_DEPTHS = [seen(DEPTH, number, COLOR_FROM_DEPTH)[1] for number in range(COUNT)]


def write_frames(
    folder, color_name="rgb/{}.png", depth_name="depth/{}.png", scale=1, camera="camera.json", depths=None
):
    for number, (rgb, depth) in enumerate(FRAMES):
        for name, image in ((color_name, rgb), (depth_name, (depths[number] if depths else depth) * np.uint16(scale))):
            path = folder / name.format(number)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_image(path, image)
    if camera:
        (folder / camera).write_text(json.dumps(asdict(COLOR)))
    return folder


@cache
def _store(ros):
    store = get_typestore(Stores.ROS1_NOETIC if ros == 1 else Stores.ROS2_HUMBLE)
    if ros == 1:
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
    else:
        store.register(
            get_types_from_msg("float64[9] rotation\nfloat64[3] translation", "realsense2_camera_msgs/msg/Extrinsics")
        )
    return store


@dataclass
class BagMaker:
    """Collects messages, and writes them with rosbags."""

    ros: int

    def __post_init__(self):
        self.store, self.messages = _store(self.ros), []

    def make(self, kind, *values, **named):
        return self.store.types[kind.replace("/", "/msg/")](*values, **named)

    def add(self, topic, message, time_s=0.0, tail=b""):
        self.messages.append((round((START_S + time_s) * 1e9), topic, message, tail))

    def header(self, frame, time_s=0.0):
        stamp = self.make("builtin_interfaces/Time", *divmod(START_S * 10**9 + round(time_s * 1e9), 10**9))
        return self.make("std_msgs/Header", *[0] * (self.ros == 1), stamp, frame)

    def images(self, topic, images, encoding, frame="color", late_s=0.0, clock_s=0.0, padding=0, tail=b""):
        for number, image in enumerate(images):
            if image is None:
                continue
            time_s = number * PERIOD_S + late_s
            header = self.header(frame, time_s + clock_s)
            if isinstance(image, bytes):
                message = self.make("sensor_msgs/CompressedImage", header, encoding, np.frombuffer(image, np.uint8))
            else:
                rows = np.pad(
                    np.ascontiguousarray(image).reshape(len(image), -1).view(np.uint8), ((0, 0), (0, padding))
                )
                layout = (*image.shape[:2], encoding, image.dtype.byteorder == ">", rows.shape[1], rows.ravel())
                message = self.make("sensor_msgs/Image", header, *layout)
            self.add(topic, message, time_s, tail)

    def info(self, topic, camera, distortion=(0,) * 5, model="plumb_bob", rectified=None):
        projection = np.column_stack([(rectified or camera).matrix, np.zeros(3)])
        matrices = (np.array(distortion, float), camera.matrix.ravel(), np.eye(3).ravel(), projection.ravel())
        region = self.make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        self.add(
            topic, self.make("sensor_msgs/CameraInfo", self.header(""), *camera.shape, model, *matrices, 0, 0, region)
        )

    def transform(self, pose):
        turn = self.make("geometry_msgs/Quaternion", *Rotation.from_matrix(pose[:3, :3]).as_quat())
        return self.make("geometry_msgs/Transform", self.make("geometry_msgs/Vector3", *pose[:3, 3]), turn)

    def links(self):
        """Both optical frames under a body frame, as drivers publish them."""
        body_from_color = pose_matrix(
            Rotation.from_euler("xyz", [-90, 0, -90], True).as_matrix(), np.array([0, 0.1, 0])
        )
        links = [("body", "/color", body_from_color), ("/body", "depth", body_from_color @ COLOR_FROM_DEPTH)]
        links.append(("room", "body", invert_pose(COLOR_FROM_DEPTH)))
        stamped = [
            self.make("geometry_msgs/TransformStamped", self.header(a), b, self.transform(p)) for a, b, p in links
        ]
        self.add("/tf_static", self.make("tf2_msgs/TFMessage", stamped))

    def color(self, topic="/camera/color/image_raw"):
        self.images(topic, [rgb for rgb, _ in FRAMES], "rgb8")
        self.info(topic.rpartition("/")[0] + "/camera_info", COLOR)
        return self

    def raw_depth(self):
        self.images("/camera/depth/image_rect_raw", RAW_DEPTHS, "16UC1", "depth", late_s=0.011)
        self.info("/camera/depth/camera_info", DEPTH)
        return self

    def write(self, folder, mcap=False):
        if self.ros == 1:
            path, writer = folder / "run.bag", rosbag1.Writer(folder / "run.bag")
            writer.set_compression(rosbag1.Writer.CompressionFormat.LZ4)
        else:
            plugin = rosbag2.StoragePlugin.MCAP if mcap else rosbag2.StoragePlugin.SQLITE3
            path, writer = folder / "run", rosbag2.Writer(folder / "run", version=9, storage_plugin=plugin)
        serialize, connections = self.store.serialize_ros1 if self.ros == 1 else self.store.serialize_cdr, {}
        with writer:
            for time_ns, topic, message, tail in sorted(self.messages, key=lambda each: each[0]):
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=self.store)
                writer.write(connections[topic], time_ns, bytes(serialize(message, message.__msgtype__)) + tail)
        return path


def compressed_depth(depth_mm, as_floats=False):
    """As compressed_depth_image_transport packs it."""
    a, b = 10100.0, -1009.0
    stored = np.rint(a / (depth_mm / 1000) + b).astype(np.uint16) if as_floats else depth_mm
    return struct.pack("<iff", 0, a, b) + encode_image(stored, ".png")
