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
  palette:
    primary: green

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
