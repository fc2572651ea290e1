"""What the exporters share."""

HOST_KEY = "neurohdc"
"""The name under which an exported file describes what the host does."""
LICENCE_KEY = "licence"
