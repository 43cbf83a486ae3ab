site_name: Latentome
strict: true
nav:
  - index.md
  - Tutorials: [cells.md, tumors.md, migrating.md]
  - Reference: [inputs.md, reports.md, outputs.md, commands.md, api.md]
  - Methods: [cell-methods.md, tumor-methods.md, methods.md]
  - Evidence: [accuracy.md, papers.md, performance.md, data.md, limits.md]
theme:
  name: mkdocs
  highlightjs: false
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
hooks: [docs/hooks.py]
exclude_docs: hooks.py
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_root_full_path: false
            docstring_style: numpy
            docstring_section_style: list
            show_bases: false
            show_source: false
            show_signature_annotations: false
            heading_level: 3
            members_order: source
