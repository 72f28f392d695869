"""One control loop for real clusters. Read `cluster.py`, then `controller.py`; `serve.py` starts it all."""
