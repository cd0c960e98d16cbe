site_name: foldwise
site_description: Is this classifier really better than that one?
exclude_docs: "*.py"

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

nav:
  - Quick start: index.md
  - Choosing a test: choosing-a-test.md
  - Metrics, costs, priors and weights: metrics.md
  - Data and folds: data.md
  - Results, plots and reports: results.md
  - Many models and data sets: many-models.md
  - One test set: one-test-set.md
  - Frameworks:
      - scikit-learn: frameworks/scikit-learn.md
      - XGBoost and LightGBM: frameworks/boosters.md
      - PyTorch: frameworks/pytorch.md
      - Adapters and plug-ins: adapters.md
  - Long runs and clusters: long-runs.md
  - Coming from MATLAB or mlxtend: migrating.md
  - Performance: performance.md
  - Architecture: architecture.md
  - API reference: api.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - def_list
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src, adapters]
          options:
            docstring_style: numpy
            docstring_options:
              warn_unknown_params: false
              warn_missing_types: false
            show_root_heading: true
            show_source: false
            separate_signature: true
            members_order: source
            heading_level: 3
            filters: ["!^_"]
