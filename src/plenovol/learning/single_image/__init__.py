"""A light field from one picture, with no depth: Srinivasan et al. 2017."""
