"""The HDF5 files of lava-dl's NetX."""
