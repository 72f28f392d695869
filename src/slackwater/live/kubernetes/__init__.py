"""A webhook holds work as it is created, and `adapter.py` lets the control loop watch and release it."""
