site_name: stagerec
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
extra_css: [site.css]
nav:
  - Start: index.md
  - Your job:
      - I have purchases: lists.md
      - I have ratings: ratings.md
      - Shape and explain lists: recommending.md
      - Serve it: serving.md
      - Keep it fresh: updating.md
      - Is it good?: evaluating.md
      - From implicit, LightFM or Surprise: switching.md
  - Go further:
      - Features and cold start: features.md
      - Data and files: files.md
      - The command: command.md
      - Scaling: scaling.md
      - Clusters: cluster.md
  - Understand:
      - The method: method.md
      - The members: members.md
      - The ranker's method: ranker.md
      - Hybrid factorization: hybrid.md
      - The paper's study: study.md
      - Benchmarks: benchmarks.md
  - Reference:
      - API: api.md
      - Model files: model-files.md
      - Architecture: architecture.md
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc: { permalink: true }
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            filters: ["!^_"]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
