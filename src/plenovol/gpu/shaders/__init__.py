"""What each workgroup does, in Python that is only ever translated."""
