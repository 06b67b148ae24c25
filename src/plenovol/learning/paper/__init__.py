"""The five networks of Martin et al. 2019, sections 3.4 and 5.4."""
