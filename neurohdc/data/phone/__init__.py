"""From a phone in any position to the car's frame."""
