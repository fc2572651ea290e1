"""Models over trips: recipes, driving style, abstention, streams and fleets. Part of driving."""
