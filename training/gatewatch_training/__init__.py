"""Networks, data sets, the simulator, training and evaluation."""
