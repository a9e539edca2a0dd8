"""Networks, training, pose solvers and prediction."""
