# Builds keep the deps, params and outs of the stages dataset, train and evaluate true. The rest is yours to edit.
stages: {}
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
