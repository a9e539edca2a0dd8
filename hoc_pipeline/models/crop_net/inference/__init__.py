"""From a frame to its detections: numpy and OpenCV around two networks, which PyTorch or ONNX Runtime runs."""
