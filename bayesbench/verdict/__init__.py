"""Every check and every threshold. This is the only place that grants trust."""
