"""Closed-form frames as a training set, and a tiny run on them that also works as a program for torchrun."""

import json
import os
import signal
import sys
from pathlib import Path

from hoc_pipeline.models import training
from hoc_pipeline.models.checkpoints import RunState
from hoc_pipeline.models.params import TrainParams
from tests.evaluation.analytic_frames import FrameList, block_frame

TINY = TrainParams(steps=4, batch=4, pretrained="none", workers=0)


class Blocks(FrameList):
    def backdrop(self, name):
        return next(frame.backdrop for frame in self.frames if frame.background == name)


def blocks(count, start=0):
    return Blocks([block_frame(index) for index in range(start, start + count)])


def train_tiny(folder, params=TINY, seed=0):
    return training.train(blocks(6), blocks(1, 6), params, seed, folder / "out", folder / "scratch")


def die_after_second_checkpoint():
    save = RunState.save

    def save_then_die(state, path):
        save(state, path)
        if state.progress.step == 2:
            os.kill(os.getpid(), signal.SIGKILL)

    training.CHECKPOINT_EVERY_S = 0
    RunState.save = save_then_die


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if "--die" in sys.argv:
        die_after_second_checkpoint()
    summary = train_tiny(folder)
    (folder / f"summary{os.environ.get('RANK', 0)}.json").write_text(json.dumps(summary))
