load_from:
  - python_module:
      module_name: assets_defs.definitions
      working_directory: .
      location_name: hoc
