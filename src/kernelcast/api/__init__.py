"""The public objects: the only place that joins the other layers."""
