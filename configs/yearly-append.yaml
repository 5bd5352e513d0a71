# Adds one year of daily temperatures to an archive, which the first run makes.
#
#   slabmill run yearly-append.yaml input.files=day_2022.nc
#
# The times take the archive's units, and the values its type and packing. A year that is there
# already is refused with status 2, and `slabmill verify` tells whether it is stored rightly.
input:
  files: day_2021.nc
  dataset: tas
output:
  path: archive.zarr
  append: time    # also lengthens the coordinate `time` and its bounds
