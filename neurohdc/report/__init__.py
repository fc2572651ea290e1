"""Pictures and pages. Part of driving."""
