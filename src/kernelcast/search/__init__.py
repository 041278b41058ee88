"""Ask and tell in the unit cube, knowing no model."""
