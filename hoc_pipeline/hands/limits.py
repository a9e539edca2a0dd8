"""What a fitted grasp must meet to be kept."""

MAX_PENETRATION_MM = 2.0  # skin in the container, and the container in the skin; also one digit in another
CONTACT_MM = 2.0  # skin this near touches
MIN_FINGERS = 2  # touching, besides the thumb
MIN_OPPOSITION_DEG = 120.0  # between the thumb's push and the fingers'
FRICTION = 0.6
