"""The `train` section of params.yaml."""

from typing import Literal

from pydantic import Field

from hoc_pipeline.storage.files import Settings

ModelName = Literal["crop_net", "nocs_rcnn"]
FROM_HUB, FROM_SCRATCH = "hub", "none"
CROP_NET_BACKBONE = "mobilenetv3_large_100.ra_in1k"
# The commit of each of timm's hub repositories that is downloaded, so that a change there changes no model here.
HUB_REVISIONS = {
    CROP_NET_BACKBONE: "96f46a1c52932f27492dff66c72378eb99b443a7",
    "resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "resnet34.a1_in1k": "0e8757122c4c09b15fb9300c0fd09b3fe89e28bf",
    "resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
    "resnet101.a1_in1k": "main",  # never downloaded in a test, so there is no commit to vouch for
}
_PATH_KEYS = ("pretrained", "start_from", "coco", "open_images")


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
    start_from: str | None = Field(
        default=None,
        min_length=1,
        description="Weights to fine-tune, in place of pretrained: shipped, or a file",
    )
    tune_backbone: bool = Field(
        default=False, description="Also train crop_net's backbone, slowly. It pays on a GPU, where it costs little"
    )
    real_share: float = Field(
        default=0.25,
        gt=0,
        le=0.9,
        description="The share of examples cut from real sets that have `use: train`, if any",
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

    @property
    def backbone(self) -> str:
        """timm's name for the ImageNet weights that this model takes."""
        return CROP_NET_BACKBONE if self.model == "crop_net" else f"{self.rcnn_backbone}.a1_in1k"

    def keys_read(self) -> tuple[str, ...]:
        """The keys that decide the weights. A change to any other changes nothing."""
        keys = ["model", "steps", "batch", "start_from" if self.start_from else "pretrained"]
        if self.model == "nocs_rcnn":
            keys += ["rcnn_learning_rate", "coco", "open_images"]
            keys += [] if self.start_from else ["rcnn_backbone", "rcnn_long_side", "rcnn_channels"]
        elif self.tune_backbone:
            keys.append("tune_backbone")
        return tuple(keys)

    def paths_read(self) -> dict[str, str]:
        """Those of `keys_read` that name a file or folder, with the path as it was typed."""
        typed = {key: getattr(self, key) for key in self.keys_read() if key in _PATH_KEYS}
        if typed.get("pretrained") in (FROM_HUB, FROM_SCRATCH):
            del typed["pretrained"]
        return {key: path for key, path in typed.items() if path is not None}

    def hub_download(self) -> str | None:
        """The repository and revision that training downloads, if it downloads any."""
        downloads = "pretrained" in self.keys_read() and self.pretrained == FROM_HUB
        return f"timm/{self.backbone}@{HUB_REVISIONS[self.backbone]}" if downloads else None
