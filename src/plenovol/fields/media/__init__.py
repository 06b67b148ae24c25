"""Pictures and video, whatever they show."""
