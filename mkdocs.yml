site_name: aeae
site_description: Measure whether models are unsure where people disagree
site_dir: build/site
strict: true
hooks: [scripts/manual.py]
watch: [README.md, aeae]

theme:
  name: readthedocs
  highlightjs: false  # it would come from the network

extra_css: [docs/site.css]
use_directory_urls: false
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            allow_inspection: false
            heading_level: 3
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            filters: ["!^_"]

markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - README.md
  - docs/tutorial.md
  - Guides:
      - docs/score.md
      - docs/files.md
      - docs/audit.md
      - docs/calibrate.md
      - docs/decide.md
      - docs/train.md
      - docs/study.md
  - Reference:
      - docs/commands.md
      - docs/python.md
      - docs/models.md
      - docs/configs.md
      - docs/metrics.md
      - docs/architecture.md
  - Results:
      - docs/results.md
      - docs/validation.md
      - docs/speed.md
  - Project:
      - CHANGELOG.md
      - CONTRIBUTING.md
