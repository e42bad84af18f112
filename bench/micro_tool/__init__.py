"""The parts of bench/micro.py."""
