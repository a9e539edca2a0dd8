"""The export formats, each with the class that writes it. Light, so that the CLI can list them at once."""

EXPORTERS = {
    "bop": "hoc_pipeline.formats.bop.exporter:BopExporter",
    "coco": "hoc_pipeline.formats.coco_export:CocoExporter",
    "yolo": "hoc_pipeline.formats.yolo_export:YoloExporter",
    "choc": "hoc_pipeline.formats.choc.exporter:ChocExporter",
    "nocs": "hoc_pipeline.formats.nocs_export:NocsExporter",
    "poses": "hoc_pipeline.formats.poses_export:PosesExporter",
}
EXPORT_FORMATS = tuple(EXPORTERS)
