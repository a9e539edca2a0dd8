seed: 0  # Fixes objects, grasps, starter scenes, splits, poses and training.
generation: 0  # Draws the training frames afresh; validation and test frames stay.
source: "rendered"  # Whether the dataset is rendered here, or is the frames that `hoc import` took in.

backgrounds:
  starter: 4  # Generated scenes added to your photos; 0 for none.
  per_object: 2  # Each object is shown in at most this many starters and this many photos; null for all of them.
  long_side: 640  # Larger photos are scaled down to this many pixels on their long side.

objects:
  categories: ["box", "nonstem", "stem", "bottle", "bowl"]  # Those that get generated containers, of box, nonstem, stem, bottle, bowl. Your meshes are always used.
  generated_per_category: 6  # Generated containers added to your meshes in each of those categories; 0 for none.

scene:
  people: "body"  # `body` for whole people; `forearm` for the paper's hand and forearm alone.
  companions: 3  # The most other containers in a frame. Above 0, things that are no containers stand among them.

poses:
  per_grasp: 1  # Hand-held frames for each background, object and grasp.
  on_table: 1  # Frames in which nobody holds it, for each background and object.
  max_height_m: 0.6  # How far above the surface a container is held.
  max_tilt_deg: 45.0  # With a forearm alone, the limit of the container's pitch, and of its roll.
  max_yaw_deg: 45.0  # How far a forearm alone may point away from the camera.
  max_distance_m: 2.5  # How far from the camera a container may be put down or held.

clips:
  count: 0  # Rendered handovers of test objects, about 6 s each, that score tracking.
  fps: 30  # Frames in each second of a clip.

render:
  quality: "default"  # `high` takes more samples and a larger denoiser, and several times as long.
  device: "cpu"  # Where Cycles runs: cpu, optix, cuda, hip or metal. One GPU per worker.

split:
  val_per_category: 1  # Objects of each category that choose the weights.
  test_per_category: 1  # Objects of each category that are only scored.
  test_backgrounds: 0  # Backgrounds kept for the test objects alone. With 0, all splits share them all.

train:
  model: "crop_net"  # crop_net (the default) or nocs_rcnn (the paper's baseline)
  steps: 750  # Optimiser steps
  batch: null  # Examples per step and process; null is 48 for crop_net, 1 for nocs_rcnn
  pretrained: "hub"  # ImageNet weights for the backbone: hub, none, or a .safetensors file
  start_from: null  # Weights to fine-tune, in place of pretrained: shipped, or a file
  tune_backbone: false  # Also train crop_net's backbone, slowly. It pays on a GPU, where it costs little
  real_share: 0.25  # The share of examples cut from real sets that have `use: train`, if any
  workers: null  # Processes that prepare batches; null picks by device. Changes no result
  rcnn_backbone: "resnet101"  # The backbone of nocs_rcnn
  rcnn_long_side: 640  # The long side, in pixels, of what nocs_rcnn sees
  rcnn_channels: 256  # The width of nocs_rcnn's pyramid and heads
  rcnn_learning_rate: 0.001  # The rate of nocs_rcnn's first stage; each later stage takes a tenth
  coco: null  # A COCO folder to mix into nocs_rcnn's training
  open_images: null  # An Open Images folder to mix into nocs_rcnn's training

evaluate:
  ccm: null  # Folder of the annotated CCM videos, absolute or from the workspace, to also score on real frames.

cluster:
  workers: null  # Local worker processes; empty for one per core.
  scheduler: null  # A Dask scheduler's address, to use its workers in place of local ones.

keep:
  gigabytes: 20.0  # Room for replaced work, which undoing an edit brings back. The oldest goes first.

schedule:
  cron: "0 2 * * 6"  # When the schedule, once on, makes a generation.
  timezone: "UTC"  # The IANA time zone of `cron`.
  keep: 3  # Earlier generations that stay on disk.
