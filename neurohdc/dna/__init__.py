"""Driver embeddings, and telling a user's own driving from trips as a passenger.

Part of driving.
"""
