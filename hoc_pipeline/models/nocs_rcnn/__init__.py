"""The paper's model: Mask R-CNN with three heads that predict NOCS."""
