"""The tables of Schlegel et al. (2021), and the same models on unseen drivers."""
