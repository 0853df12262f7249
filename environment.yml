name: slashpiles
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - qgis=3.44
  - libopenblas  # qgis_process does not start without it
  - numpy
  - scipy
  - pandas
  - rasterio
  - shapely
  - geopandas
  - scikit-image
  - matplotlib-base
  - jinja2
  - pyqtgraph
  - pymc>=5.28  # older ones pair with an ArviZ that they cannot import
  - arviz<1
  - formulaic
  - openpyxl
  - scikit-learn
  - pytest
  - pytest-xdist
  - ruff
  - mypy
  - python-build
  - hatchling
  - pip
