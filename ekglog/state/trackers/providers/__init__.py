"""The health of model providers: how their calls have gone lately, and their cooldowns."""
