"""RGB-D photos: intake, starter scenes, the support surface and the light rig."""
