# Outputs persist, so each command redoes only what its own fingerprints say is stale.
stages:
  dataset:
    cmd: ./run build dataset
    deps:
      - inputs
      - splits.yaml
    params: [seed, generation, source, backgrounds, objects, poses, render.quality, split]
    outs:
      - data/backgrounds: {persist: true}
      - data/surfaces: {persist: true}
      - data/lights: {persist: true}
      - data/objects: {persist: true}
      - data/grasps: {persist: true}
      - data/grasp_quality.parquet: {persist: true}
      - data/grasp_quality.parquet.stamp: {persist: true}
      - data/poses: {persist: true}
      - data/renders: {persist: true}
      - data/manifest.parquet: {persist: true}
      - data/manifest.parquet.stamp: {persist: true}
      - data/splits.parquet: {persist: true}
      - data/splits.parquet.stamp: {persist: true}
  train:
    cmd: ./run build train
    deps:
      - data/splits.parquet.stamp
    params: [seed, train]
    outs:
      - data/model: {persist: true}
  evaluate:
    cmd: ./run build evaluate
    deps:
      - data/model
    params: [evaluate]
    outs:
      - data/predictions: {persist: true}
      - data/evaluation: {persist: true}
      - data/ccm: {persist: true}
      - data/report: {persist: true}
    metrics:
      - metrics.json: {cache: false, persist: true}
plots:
  - data/model/curves.csv:
      x: step
      y: loss
  - validation:
      x: step
      y: {data/model/curves.csv: val_score}
  - data/evaluation/curve_iou.csv: {x: threshold, y: sensor_exact_umeyama}
  - data/evaluation/curve_rotation.csv: {x: threshold, y: sensor_exact_umeyama}
  - data/evaluation/curve_translation.csv: {x: threshold, y: sensor_exact_umeyama}
