"""Models with thousands of crossed, spatial or temporal effects."""
