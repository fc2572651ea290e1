"""From a floating-point network to the chip's integers and steps."""
