"""The `train` section of params.yaml."""

from typing import Literal

from pydantic import Field

from hoc_pipeline.storage.files import Settings

ModelName = Literal["crop_net", "nocs_rcnn"]
FROM_HUB, FROM_SCRATCH = "hub", "none"


class TrainParams(Settings):
    model: ModelName = Field(
        default="crop_net", description="crop_net (the default) or nocs_rcnn (the paper's baseline)"
    )
    steps: int = Field(default=1600, ge=1, le=10_000_000, description="Optimiser steps")
    batch: int | None = Field(
        default=None,
        ge=1,
        le=4096,
        description="Examples per step and process; null is 48 for crop_net, 1 for nocs_rcnn",
    )
    pretrained: str = Field(
        default=FROM_HUB,
        min_length=1,
        description="ImageNet weights for the backbone: hub, none, or a .safetensors file",
    )
    workers: int | None = Field(
        default=None,
        ge=0,
        le=256,
        description="Processes that prepare batches; null picks by device. Changes no result",
    )
    rcnn_backbone: Literal["resnet18", "resnet34", "resnet50", "resnet101"] = Field(
        default="resnet101", description="The backbone of nocs_rcnn"
    )
    rcnn_long_side: int = Field(
        default=640, ge=64, le=2048, description="The long side, in pixels, of what nocs_rcnn sees"
    )
    rcnn_channels: Literal[32, 64, 128, 256] = Field(
        default=256, description="The width of nocs_rcnn's pyramid and heads"
    )
    rcnn_learning_rate: float = Field(
        default=1e-3, gt=0, le=1, description="The rate of nocs_rcnn's first stage; each later stage takes a tenth"
    )
    coco: str | None = Field(default=None, min_length=1, description="A COCO folder to mix into nocs_rcnn's training")
    open_images: str | None = Field(
        default=None, min_length=1, description="An Open Images folder to mix into nocs_rcnn's training"
    )
