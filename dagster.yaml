# Paths are from the workspace, so `hoc` and plain `dagster` commands that run here share one history.
storage:
  sqlite:
    base_dir: .hoc/dagster
local_artifact_storage:
  module: dagster.core.storage.root
  class: LocalArtifactStorage
  config:
    base_dir: .hoc/dagster/artifacts
compute_logs:
  module: dagster.core.storage.local_compute_log_manager
  class: LocalComputeLogManager
  config:
    base_dir: .hoc/dagster/logs

# A run uses every core, so a backfill's runs go one at a time.
concurrency:
  runs:
    tag_concurrency_limits:
      - key: dagster/backfill
        value:
          applyLimitPerUniqueValue: true
        limit: 1

telemetry:
  enabled: false
nux:
  enabled: false
