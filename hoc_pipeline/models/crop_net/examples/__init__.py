"""Training pictures, put together from the layers of frames."""
