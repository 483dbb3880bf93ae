__version__ = "0.3.0"
# Raise this with any change to what the trackers store, or to how errors are signed: stores are then rebuilt.
FOLD_VERSION = 30
