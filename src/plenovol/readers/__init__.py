"""Volume files, each through its format's own library, converted to RAS millimetres at the edge."""
