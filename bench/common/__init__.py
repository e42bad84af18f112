"""What bench.py, accuracy.py and micro.py share."""
