"""Bottleneck, whose functions are in C. Each is registered once somebody imports it."""
