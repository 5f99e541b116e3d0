# The manual as a site: `zensical serve` shows it, and `zensical build --strict` checks it.
site_name: hsi-lab
site_description: Counts and stages bagworm larvae in hyperspectral cubes and photos
site_dir: build/site
use_directory_urls: false  # so that the built site opens from a folder, with no server

theme:
  font: false  # the default is fetched from Google
  features:
    - content.code.copy
    - navigation.footer
    - navigation.tabs
    - search.highlight

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

nav:
  - Home: index.md
  - Guide:
      - Tutorial: guide/tutorial.md
      - Laying out a tray: guide/trays.md
      - For the technician: guide/technician.md
      - For the researcher: guide/researcher.md
      - For the agronomist: guide/agronomist.md
      - Glossary: guide/glossary.md
  - Reference:
      - Installing: reference/install.md
      - Commands: reference/cli.md
      - Using Python: reference/api.md
      - Python reference: reference/python.md
      - Scoring: reference/scoring.md
      - Station: reference/station.md
      - Workspace: reference/workspace.md
      - Census: reference/census.md
      - Field work: reference/field.md
      - Species: reference/species.md
      - Calibration: reference/calibration.md
      - Formats: reference/formats.md
      - Teaching: reference/teaching.md
      - Training: reference/training.md
      - Models: reference/models.md
      - Explanations: reference/explanations.md
      - Choosing bands: reference/bands.md
      - Experiments: reference/experiments.md
      - Plans: reference/plans.md
      - Limits and faults: reference/limits.md
  - Methods:
      - Finding: methods/finding.md
      - Staging: methods/staging.md
      - Reading and calibration: methods/calibration.md
      - Keeping records: methods/workspace.md
      - Census: methods/census.md
      - Field work: methods/field.md
      - Station: methods/station.md
      - Band selection: methods/bands.md
      - Experiments: methods/experiments.md
      - Occlusion maps: methods/explanations.md
      - Simulator: methods/simulator.md
      - Speed: methods/performance.md
      - Public data: methods/data.md
  - Contributing: contributing.md
