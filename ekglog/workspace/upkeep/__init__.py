"""Making a workspace and checking its health."""
