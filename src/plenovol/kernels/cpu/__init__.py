"""The loops that run the shared maths on packets of rays and rows of pixels."""
