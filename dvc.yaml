# Builds keep the deps, params and outs of the stages dataset, train and evaluate true. The rest is yours to edit.
stages:
  dataset:
    cmd: ./run build dataset
    deps:
      - inputs
      - splits.yaml
    params:
      - seed
      - generation
      - source
      - backgrounds.starter
      - backgrounds.per_object
      - backgrounds.long_side
      - objects.categories
      - objects.generated_per_category
      - scene.people
      - scene.companions
      - poses.per_grasp
      - poses.on_table
      - poses.max_height_m
      - poses.max_tilt_deg
      - poses.max_yaw_deg
      - poses.max_distance_m
      - clips.count
      - clips.fps
      - render.quality
      - split.val_per_category
      - split.test_per_category
      - split.test_backgrounds
    outs:
      - data/objects:
          persist: true
      - data/grasps:
          persist: true
      - data/grasp_quality.parquet:
          persist: true
      - data/grasp_quality.parquet.stamp:
          persist: true
      - data/backgrounds:
          persist: true
      - data/surfaces:
          persist: true
      - data/lights:
          persist: true
      - data/poses:
          persist: true
      - data/renders:
          persist: true
      - data/manifest.parquet:
          persist: true
      - data/manifest.parquet.stamp:
          persist: true
      - data/splits.parquet:
          persist: true
      - data/splits.parquet.stamp:
          persist: true
      - data/clips:
          persist: true
  train:
    cmd: ./run build train
    deps:
      - data/splits.parquet
      - data/splits.parquet.stamp
    params:
      - seed
      - train.model
      - train.steps
      - train.batch
      - train.pretrained
      - train.start_from
      - train.tune_backbone
      - train.real_share
      - train.rcnn_backbone
      - train.rcnn_long_side
      - train.rcnn_channels
      - train.rcnn_learning_rate
      - train.coco
      - train.open_images
    outs:
      - data/model:
          persist: true
  evaluate:
    cmd: ./run build evaluate
    deps:
      - data/grasp_quality.parquet
      - data/grasp_quality.parquet.stamp
      - data/lights
      - data/model
      - data/objects
      - data/splits.parquet
      - data/splits.parquet.stamp
      - inputs
    params:
      - seed
      - generation
      - source
      - backgrounds.starter
      - backgrounds.per_object
      - backgrounds.long_side
      - objects.categories
      - objects.generated_per_category
      - scene.people
      - scene.companions
      - poses.per_grasp
      - poses.on_table
      - poses.max_height_m
      - poses.max_tilt_deg
      - poses.max_yaw_deg
      - poses.max_distance_m
      - clips.count
      - clips.fps
      - render.quality
      - split.val_per_category
      - split.test_per_category
      - split.test_backgrounds
      - train.model
      - train.steps
      - train.batch
      - train.pretrained
      - train.start_from
      - train.tune_backbone
      - train.real_share
      - train.rcnn_backbone
      - train.rcnn_long_side
      - train.rcnn_channels
      - train.rcnn_learning_rate
      - train.coco
      - train.open_images
      - evaluate.ccm
    outs:
      - data/predictions:
          persist: true
      - data/real:
          persist: true
      - data/ccm:
          persist: true
      - data/tracking:
          persist: true
      - data/evaluation:
          persist: true
      - data/metrics:
          persist: true
      - data/report:
          persist: true
      - metrics.json:
          cache: false
          persist: true
    metrics:
      - headline.json:
          cache: false
          persist: true
plots:
  - data/model/curves.csv:
      x: step
      y: loss
  - validation:
      x: step
      y: {data/model/curves.csv: val_score}
  - data/evaluation/curve_iou.csv: {x: threshold, y: sensor_exact_umeyama}
  - data/evaluation/curve_rotation.csv: {x: threshold, y: sensor_exact_umeyama}
  - data/evaluation/curve_translation.csv: {x: threshold, y: 
        sensor_exact_umeyama}
