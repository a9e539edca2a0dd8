"""Our scenes in Cycles. Importing any module here imports bpy."""
