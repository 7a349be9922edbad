"""Govee lights, plugs and sensors, through Govee's cloud."""
