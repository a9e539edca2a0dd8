"""The one reader of frames: folders, BOP scenes, TUM lists, ROS bags, Azure Kinect recordings and plain video."""
