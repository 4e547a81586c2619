"""Where a camera and its gates are, from people walking through. See docs/calibration.md."""
