"""From a forecast to a plan: measures, totals, hierarchies, the bridge."""
