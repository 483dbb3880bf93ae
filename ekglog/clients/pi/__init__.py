"""pi and OpenClaw, whose history can be imported. They have no hook."""
