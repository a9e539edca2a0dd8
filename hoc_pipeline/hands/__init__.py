"""The arm rig, grasp synthesis, grasp quality, skin and sleeves."""
