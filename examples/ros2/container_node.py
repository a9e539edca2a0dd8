"""A ROS 2 node that tracks containers. See docs/tracking.md for how to start it, and for what has been tested.

It listens to `color`, `depth` (aligned to the colour) and `camera_info`. It sends a frame `container_<track>` on /tf
for each container in view, and all that is known of them as JSON on `containers`.
"""

import json

import rclpy
from container_messages import tracked_containers
from geometry_msgs.msg import TransformStamped
from hoc_predictor import HocError, load_predictor
from message_filters import ApproximateTimeSynchronizer, Subscriber
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String
from tf2_ros import TransformBroadcaster

NEWEST_ONLY = QoSProfile(
    depth=1, reliability=ReliabilityPolicy.BEST_EFFORT
)  # a slow frame drops others, not delays them
SAME_MOMENT_S = 0.02


class ContainerNode(Node):
    def __init__(self) -> None:
        super().__init__("containers")
        self.tracker = load_predictor().tracker()
        self.frames, self.output = TransformBroadcaster(self), self.create_publisher(String, "containers", 10)
        topics = (Image, "color"), (Image, "depth"), (CameraInfo, "camera_info")
        inputs = [Subscriber(self, kind, topic, qos_profile=NEWEST_ONLY) for kind, topic in topics]
        self.together = ApproximateTimeSynchronizer(inputs, 5, SAME_MOMENT_S)
        self.together.registerCallback(self.on_frame)

    def on_frame(self, color: Image, depth: Image, info: CameraInfo) -> None:
        try:
            containers = tracked_containers(self.tracker, color, depth, info)
        except (HocError, ValueError) as error:
            self.get_logger().error(str(error), throttle_duration_sec=5)
            return
        for container in containers:
            link = TransformStamped(header=color.header, child_frame_id=f"container_{container['track']}")
            place, turn = link.transform.translation, link.transform.rotation
            place.x, place.y, place.z = container["translation"]
            turn.x, turn.y, turn.z, turn.w = container["quaternion"]
            self.frames.sendTransform(link)
        stamp = color.header.stamp
        report = {"frame_id": color.header.frame_id, "stamp": [stamp.sec, stamp.nanosec], "containers": containers}
        self.output.publish(String(data=json.dumps(report)))


if __name__ == "__main__":
    rclpy.init()
    rclpy.spin(ContainerNode())
