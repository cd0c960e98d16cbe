import os

# Tests train reference models with the frameworks' own thread pools, whose spinning threads
# slow down a hundredfold when anything else uses the cores.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
