"""The benchmarks. It imports nothing, since lava-dl's environment loads parts of it.

Part of the tools.
"""
