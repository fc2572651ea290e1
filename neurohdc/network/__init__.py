"""A compiled network: an input code, a graph for each target, and a readout.

Part of the framework.
"""
